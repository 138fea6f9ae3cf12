# As a person would type it.
apiVersion: v3.1.0
kind: DataContract
id: orders
version: 1.10
status: active
team:
  name: checkout
schema:
  - name: orders
    description: One row for each order.
    properties:
      - name: id
        logicalType: integer
        primaryKey: true
      - name: no
        logicalType: string
        physicalType: varchar(3)
        required: yes
        tags: [categorical, 2024]
        quality:
          - metric: invalidValues
            arguments:
              validValues: [NO, on, 010, 1e3, 1.0]
            mustBe: 0
      - name: total
        businessName: Café total
        logicalType: number
        logicalTypeOptions:
          minimum: 0.5
          maximum: 1e3
        quality:
          - metric: nullValues
            mustBeLessThan: 50
            unit: percent
      - name: day
        logicalType: date
        logicalTypeOptions:
          exclusiveMinimum: 2024-01-31
      - name: customer
        physicalName: customer_id
        logicalType: integer
        relationships:
          - to: customers.id
    quality:
      - metric: rowCount
        mustBeBetween: [1, 1000]
      - type: sql
        name: cheap_on_monday
        severity: warning
        query: |
          SELECT COUNT(*) FROM {object}
          WHERE total > 100 AND isodow(day) = 1;
        mustBe: 0
