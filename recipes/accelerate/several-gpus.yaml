# accelerate launch --config_file recipes/accelerate/several-gpus.yaml recipes/run.py RECIPE
# One process for each GPU. For another number, add --num_processes N before recipes/run.py.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 2
gpu_ids: all
