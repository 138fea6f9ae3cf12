name: Feature
description: A constraint, a format or a job that merlin-schema lacks.
labels: [enhancement]
body:
  - type: textarea
    id: job
    attributes:
      label: What are you trying to do?
      description: Describe the job and its data, and how you get by today.
    validations:
      required: true
  - type: textarea
    id: proposal
    attributes:
      label: How would you like to write it?
      description: A sketch of the schema, the call or the command.
