name: Bug
description: A wrong verdict, a file that does not load, a crash or an unclear message.
labels: [bug]
body:
  - type: textarea
    id: steps
    attributes:
      label: What you ran
      description: >-
        The command or code, with the smallest schema and data that show the fault.
        Reports quote values from your data, so remove anything private.
    validations:
      required: true
  - type: textarea
    id: output
    attributes:
      label: What happened
      description: The whole output or traceback.
      render: text
    validations:
      required: true
  - type: textarea
    id: expected
    attributes:
      label: What you expected
    validations:
      required: true
  - type: textarea
    id: versions
    attributes:
      label: Versions
      description: Your operating system, Python version and the output of `pip list`.
      render: text
    validations:
      required: true
  - type: input
    id: writer
    attributes:
      label: Which tool wrote the file?
      placeholder: NVTabular 23.08, TensorFlow Data Validation 1.16, Spark 3.5
