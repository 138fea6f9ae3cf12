"""The `tfmd` dialect: the files of TensorFlow Metadata, as Merlin and TFX use them.

`to_facts` reads the standard fields, and `from_facts` writes facts in them as nearly as they
allow. `writing` reads its own output back, and puts each fact that came out differently in the
`marker`. So a file holds the whole model, and neither side needs to list what the other lacks.
"""
