# Traces on one NVIDIA GPU: docker compose -f deploy/compose.yaml -f deploy/compose.gpu.yaml up --build
#
# The host needs the NVIDIA Container Toolkit and a driver for CUDA 13 (580 or later).
services:
  earshot:
    image: earshot-gpu
    build:
      args:
        CUDA_IMAGE: nvidia/cuda:13.0.0-devel-ubuntu24.04
    environment:
      EARSHOT_BACKEND: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
