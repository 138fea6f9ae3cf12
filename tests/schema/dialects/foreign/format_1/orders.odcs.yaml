apiVersion: v3.1.0
kind: DataContract
id: orders
name: orders
version: "1.10"
status: active
team:
  name: checkout
schema:
- name: orders
  logicalType: object
  physicalType: table
  description: One row for each order.
  properties:
  - name: id
    logicalType: integer
    physicalType: bigint
    logicalTypeOptions:
      format: i64
      minimum: 1
    unique: true
    required: true
    tags:
    - id
  - name: customer
    description: Who ordered.
    logicalType: integer
    physicalType: bigint
    logicalTypeOptions:
      format: u32
    required: false
    relationships:
    - type: foreignKey
      to: customers.id
  - name: channel
    logicalType: string
    physicalType: string
    required: false
    quality:
    - metric: invalidValues
      arguments:
        validValues:
        - 'no'
        - web
      mustBe: 0
  - name: code
    logicalType: string
    physicalType: string
    logicalTypeOptions:
      pattern: ^[A-Z][0-9]+$
    required: false
    customProperties:
    - property: merlin_schema
      value: '{"dtype": {"exact": "string", "standard": "string"}, "format_version": 1, "pattern": {"exact":
        "[A-Z]\\d+", "standard": "[A-Z][0-9]+"}, "unevaluated": {"exact": ["format: \"sku\""]}}'
  - name: total
    logicalType: number
    physicalType: decimal
    logicalTypeOptions:
      maximum: 999.99
    required: true
    customProperties:
    - property: precision
      value: 8
    - property: scale
      value: 2
  - name: score
    logicalType: number
    physicalType: float
    logicalTypeOptions:
      format: f32
    required: false
    customProperties:
    - property: merlin_schema
      value: '{"allow_nan": {"exact": false}, "drift.jensen_shannon": {"exact": {"float": "0.1"}}, "format_version":
        1}'
  - name: at
    logicalType: timestamp
    physicalType: timestamp_tz
    logicalTypeOptions:
      minimum: "2024-03-01T00:00:00+00:00"
      timezone: true
    required: false
  - name: items
    logicalType: array
    physicalType: array
    logicalTypeOptions:
      minItems: 1
      maxItems: 20
    items:
      logicalType: integer
      physicalType: int
      logicalTypeOptions:
        format: i32
    required: false
    customProperties:
    - property: merlin_schema
      value: '{"format_version": 1, "order": {"exact": "ascending"}}'
  - name: address
    logicalType: object
    physicalType: struct
    properties:
    - name: zip
      logicalType: string
      physicalType: string
      logicalTypeOptions:
        maxLength: 5
      required: false
    required: false
  quality:
  - metric: duplicateValues
    arguments:
      properties:
      - customer
      - at
    mustBe: 0
  - metric: rowCount
    mustBeGreaterOrEqualTo: 1
  - type: sql
    name: paid
    query: SELECT COUNT(*) FROM {object} WHERE NOT (total > 0 OR channel = 'no')
    mustBe: 0
  - type: custom
    name: modest
    severity: warning
    engine: merlin-schema
    implementation:
      name: modest
      table: avg(total) < 500
  customProperties:
  - property: merlin_schema
    value: '{"format_version": 1, "unevaluated": {"exact": ["CHECK (is_plausible(total))"]}}'
