# accelerate launch --config_file recipes/accelerate/one-gpu.yaml recipes/run.py RECIPE
# Precision is not set here: it is chosen by the hardware, or by a recipe's `training`.
compute_environment: LOCAL_MACHINE
distributed_type: "NO"
num_machines: 1
num_processes: 1
gpu_ids: "0"
