# On each machine, with its own RANK from 0, and with DIR on a file system that all of them share:
#   accelerate launch --config_file recipes/accelerate/several-machines.yaml \
#     --machine_rank RANK --main_process_ip ADDRESS_OF_RANK_0 recipes/run.py RECIPE --out DIR
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 2
num_processes: 8  # GPUs of all machines together
gpu_ids: all
main_process_port: 29500
rdzv_backend: static
same_network: true
