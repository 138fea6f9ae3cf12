"""Each side reads the schema files that the other wrote, as text and as JSON."""

from functools import partial

from bridge import in_merlin
from either import evaluated, facts, same

SCHEMA = """Schema([
    ColumnSchema('item_id', [Tags.ITEM, Tags.ID, Tags.CATEGORICAL], dtype='int32', dims=(None,),
                 properties={'domain': {'min': 0, 'max': 999, 'name': 'items'},
                             'embedding_sizes': {'cardinality': 1000, 'dimension': 77}}),
    ColumnSchema('seen', [Tags.LIST, Tags.CATEGORICAL], dtype='int64', dims=(None, (1, 20)),
                 properties={'domain': {'min': 1, 'max': 2**40}}),
    ColumnSchema('größe', [Tags.CONTINUOUS, 'my "tag"'], dtype='float32', dims=(None,),
                 properties={'domain': {'min': -1.5, 'max': 2.5}, 'unit': 'm²'}),
    ColumnSchema('vector', [Tags.EMBEDDING], dtype='float64', dims=(None, 16)),
    ColumnSchema('ragged', dtype='int16', dims=(None, None)),
    ColumnSchema('image', dtype='int8', dims=(None, 3, 4)),
    ColumnSchema('click', [Tags.TARGET, Tags.BINARY], dtype='int8', dims=(None,)),
])"""
FILES = ("schema.pbtxt", "schema.json")


def _write(name):
    from merlin.schema.io.tensorflow_metadata import TensorflowMetadata

    metadata = TensorflowMetadata.from_merlin_schema(evaluated(SCHEMA))
    (metadata.to_json_file if name.endswith("json") else metadata.to_proto_text_file)(".")


def _read(name):
    from merlin.schema.io.tensorflow_metadata import TensorflowMetadata as Metadata

    load = Metadata.from_json_file if name.endswith("json") else Metadata.from_proto_text_file
    return facts(load(".").to_merlin_schema())


def they_read_ours(name):
    """Raise unless Merlin finds the facts in our file, beside constraints that it does not know."""
    from merlin_schema import save

    schema = evaluated(SCHEMA)
    schema["item_id"] = schema["item_id"].with_facts(unique=True, nullable=False)
    save(schema, name, "tfmd")
    same(facts(schema), in_merlin(_read, name))


def we_read_theirs(name):
    """Raise unless Merlin's file gives the schema that the same source gives here."""
    from merlin_schema import load

    in_merlin(_write, name)
    same(facts(load(name)), facts(evaluated(SCHEMA)))


def checks():
    """Yield each check with its name."""
    for name in FILES:
        yield f"they read our {name}", partial(they_read_ours, name)
        yield f"we read their {name}", partial(we_read_theirs, name)
