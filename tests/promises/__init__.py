"""The two promises to users: a release's public surface keeps working, and so do the files that it stored.

`script/record-release` fills a folder in releases/ from a release. The surface is recorded as facts, one on a line. The
tests observe today's product with the same code, and require every recorded fact, so additions pass. Never edit a
recorded folder to make a test pass.
"""
