"""Detection of the CPU, the memory and the GPUs that this process may use. `observe` puts it together."""
