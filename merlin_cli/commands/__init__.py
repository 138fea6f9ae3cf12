"""One module for each command, imported only when it is asked for.

Its docstring is its line in the help. It has `add_arguments(parser)`, and
`run(arguments, console) -> Status`, which may raise `UsageError` or `InputError`.
"""
