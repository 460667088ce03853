# Traces on one NVIDIA GPU: docker compose -f deploy/compose.yaml -f deploy/compose.gpu.yaml up --build
#
# The host needs the NVIDIA Container Toolkit and a driver for CUDA 13 (580 or later).
services:
  earshot:
    image: earshot-gpu
    build:
      args:
        CUDA_IMAGE: nvidia/cuda:13.0.0-devel-ubuntu24.04
    # Compose replaces a command whole, so this repeats the flags in compose.yaml.
    command:
      - serve
      - --listen=0.0.0.0:7343
      - --metrics=0.0.0.0:9343
      - --trusted-network
      - --data=/var/lib/earshot
      - --backend=cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
