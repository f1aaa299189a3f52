"""nookvox beside the programs that it replaces, on the same weights and cores. Run it with script/benchmark.

Each part is a module with `run(bench)`, which measures, and `rows(result)`, which judges what was measured.
"""
