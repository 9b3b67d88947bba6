"""How a model runs: devices, back ends, the worker process and clusters."""
