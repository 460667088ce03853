version: v1
lint:
  use:
    - STANDARD
breaking:
  use:
    - FILE
build:
  excludes:
    - grpc
