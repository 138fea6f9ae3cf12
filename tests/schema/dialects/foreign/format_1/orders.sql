-- SQL dialect: duckdb
CREATE TABLE "orders" (
  "id" BIGINT NOT NULL UNIQUE CHECK ("id" >= 1),
  "customer" UINTEGER,
  "channel" TEXT CHECK ("channel" IN ('no', 'web')),
  "code" TEXT CHECK (regexp_full_match("code", '[A-Z]\d+')),
  "total" DECIMAL(8, 2) NOT NULL CHECK ("total" <= 999.99),
  "score" REAL CHECK (NOT isnan("score")),
  "at" TIMESTAMPTZ CHECK ("at" >= '2024-03-01 00:00:00+00:00'),
  "items" INT[] CHECK (length("items") >= 1 AND length("items") <= 20),
  "address" STRUCT("zip" TEXT),
  UNIQUE ("customer", "at"),
  FOREIGN KEY ("customer") REFERENCES "customers" ("id"),
  CONSTRAINT "paid" CHECK ("total" > 0 OR "channel" = 'no')
);
COMMENT ON TABLE "orders" IS 'One row for each order.';
COMMENT ON COLUMN "orders"."customer" IS 'Who ordered.';
