"""Decodes the request on stdin with OpenTelemetry's own schema, checks it, and prints JSON."""

import json
import sys

from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2

body = sys.stdin.buffer.read()
request = profiles_service_pb2.ExportProfilesServiceRequest.FromString(body)
size = request.ByteSize()
request.DiscardUnknownFields()
assert request.ByteSize() == size, "there are fields that the schema lacks"

tables = request.dictionary
strings = list(tables.string_table)
assert strings[0] == "" and len(set(strings)) == len(strings)
for name in "mapping", "location", "function", "link", "attribute", "stack":
    entries = [entry.SerializeToString() for entry in getattr(tables, f"{name}_table")]
    assert entries[0] == b"" and len(set(entries)) == len(entries), name

functions = [strings[function.name_strindex] for function in tables.function_table]
places = [[functions[line.function_index] for line in at.lines] for at in tables.location_table]
assert all(at.mapping_index < len(tables.mapping_table) for at in tables.location_table)
stacks = [[n for at in stack.location_indices for n in places[at]] for stack in tables.stack_table]
attributes = [(strings[a.key_strindex], a.value.string_value) for a in tables.attribute_table]

(resource,) = request.resource_profiles
(scope,) = resource.scope_profiles
json.dump(
    {
        "labels": {a.key: a.value.string_value for a in resource.resource.attributes},
        "began_ns": scope.profiles[0].time_unix_nano,
        "duration_ns": scope.profiles[0].duration_nano,
        "types": {
            strings[profile.sample_type.type_strindex]: [
                (stacks[s.stack_index], dict(attributes[i] for i in s.attribute_indices), *s.values)
                for s in profile.samples
            ]
            for profile in scope.profiles
        },
    },
    sys.stdout,
)
