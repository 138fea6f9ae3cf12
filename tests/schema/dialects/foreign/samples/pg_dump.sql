--
-- PostgreSQL database dump
--

\restrict abc123

SET statement_timeout = 0;
SELECT pg_catalog.set_config('search_path', '', false);

CREATE TYPE public.channel AS ENUM (
    'web',
    'shop'
);

ALTER TYPE public.channel OWNER TO shop;

CREATE FUNCTION public.touch() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN CREATE TABLE inner_one (a int); RETURN NEW; END; $$;

CREATE TABLE public.customers (
    id bigint NOT NULL,
    name text
);

CREATE TABLE public.orders (
    id integer NOT NULL,
    customer_id bigint,
    status character varying(10) DEFAULT 'new'::character varying NOT NULL,
    channel public.channel,
    total numeric(8,2),
    code text,
    labels text[],
    placed_at timestamp with time zone,
    details jsonb,
    CONSTRAINT known_status CHECK (((status)::text = ANY ((ARRAY['new'::character varying, 'paid'::character varying])::text[]))),
    CONSTRAINT orders_code_check CHECK ((code ~ '^[A-Z]{2}$'::text)),
    CONSTRAINT orders_total_check CHECK ((total > (0)::numeric)),
    CONSTRAINT halves CHECK (((id / 2) < 1000))
);

ALTER TABLE public.orders OWNER TO shop;

COMMENT ON COLUMN public.orders.total IS 'With tax; in euros.';

COPY public.customers (id, name) FROM stdin;
1	O'Brien
\.

ALTER TABLE ONLY public.customers
    ADD CONSTRAINT customers_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);

CREATE UNIQUE INDEX orders_code ON public.orders USING btree (customer_id, code);

ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_customer_fkey FOREIGN KEY (customer_id) REFERENCES public.customers(id) ON DELETE CASCADE NOT VALID;

\unrestrict abc123
