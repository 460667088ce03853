version: v1
lint:
  use:
    - STANDARD
breaking:
  use:
    - FILE
