# docker compose -f compose.yaml -f compose.gpu.yaml up
services:
  doorpost:
    image: doorpost:gpu
    build: {args: {KIND: gpu}}
    environment:
      DOORPOST_ENGINE__DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu, compute, utility, video]}]
