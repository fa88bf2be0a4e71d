SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.hookpost_events (
    seq bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL,
    summary text NOT NULL,
    format text NOT NULL,
    wire_id text NOT NULL,
    is_ping integer NOT NULL,
    dedupe_key text COLLATE pg_catalog."C",
    order_key text COLLATE pg_catalog."C",
    trace text,
    size integer NOT NULL,
    data_start integer NOT NULL,
    data_end integer NOT NULL,
    content bytea NOT NULL
);
ALTER TABLE public.hookpost_events ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.hookpost_events_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.hookpost_jobs (
    id text NOT NULL COLLATE pg_catalog."C",
    webhook_id text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C",
    size integer NOT NULL,
    order_key text COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    replay_of text,
    replay_key text,
    attempt integer NOT NULL,
    losses integer NOT NULL,
    state integer NOT NULL,
    lane integer NOT NULL,
    due_at bigint NOT NULL,
    began_at bigint,
    updated_at bigint NOT NULL,
    request_headers text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_cost_delay='0', vacuum_index_cleanup='on', vacuum_truncate=off);
CREATE TABLE public.hookpost_log (
    id text NOT NULL COLLATE pg_catalog."C",
    webhook_id text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL COLLATE pg_catalog."C",
    attempt integer NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    replay_of text,
    request_headers text NOT NULL,
    next_retry_at bigint,
    updated_at bigint NOT NULL,
    delivered_at bigint,
    response_status integer,
    error text,
    duration_ms bigint,
    response_headers text,
    response_body text,
    headers_cut integer NOT NULL,
    body_cut integer NOT NULL
);
CREATE TABLE public.hookpost_migrations (
    name text NOT NULL,
    token text DEFAULT gen_random_uuid() NOT NULL
);
CREATE TABLE public.hookpost_subscriptions (
    tenant text NOT NULL COLLATE pg_catalog."C",
    pattern text NOT NULL COLLATE pg_catalog."C",
    webhook_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.hookpost_webhooks (
    id text NOT NULL COLLATE pg_catalog."C",
    stamp text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL,
    url text NOT NULL,
    patterns text NOT NULL,
    description text NOT NULL,
    metadata text NOT NULL,
    shown_headers text NOT NULL,
    has_login integer NOT NULL,
    sealed text NOT NULL,
    rate_limit double precision,
    held_until bigint NOT NULL,
    failures bigint NOT NULL,
    failing_since bigint,
    disabled_reason text,
    updated_at bigint NOT NULL
);
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (1, '019b76daabe870009edbec05c22137c4', 'acme', 'done.well', 'Hi', 'timestamped:hookpost:', 'evt_019b76daabe870009edbec05c22137c4', 0, 'k', NULL, NULL, 149, 123, 148, '\x7b226964223a226576745f3031396237366461616265383730303039656462656330356332323133376334222c2274797065223a22646f6e652e77656c6c222c2263726561746564223a22323032362d30312d30315430303a30303a30312e3030305a222c2273756d6d617279223a224869222c2264617461223a7b226e616d65223a225a6fc3ab2773222c226e223a312e357d7d');
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (2, '019b76daafd070009edbec05c2d57c9b', '', 'exhausted', 'exhausted', 'timestamped:hookpost:', 'evt_019b76daafd070009edbec05c2d57c9b', 0, NULL, NULL, NULL, 142, 130, 141, '\x7b226964223a226576745f3031396237366461616664303730303039656462656330356332643537633962222c2274797065223a22657868617573746564222c2263726561746564223a22323032362d30312d30315430303a30303a30322e3030305a222c2273756d6d617279223a22657868617573746564222c2264617461223a22657868617573746564227d');
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (3, '019b76dab3b870009edbec05c35a0c0b', 'acme', 'scheduled', 'scheduled', 'timestamped:hookpost:', 'evt_019b76dab3b870009edbec05c35a0c0b', 0, NULL, NULL, NULL, 142, 130, 141, '\x7b226964223a226576745f3031396237366461623362383730303039656462656330356333356130633062222c2274797065223a227363686564756c6564222c2263726561746564223a22323032362d30312d30315430303a30303a30332e3030305a222c2273756d6d617279223a227363686564756c6564222c2264617461223a227363686564756c6564227d');
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (4, '019b76dab7a070009edbec05c3f07aee', '', 'ordered', 'ordered', 'timestamped:hookpost:', 'evt_019b76dab7a070009edbec05c3f07aee', 0, NULL, 'o', NULL, 128, 126, 127, '\x7b226964223a226576745f3031396237366461623761303730303039656462656330356333663037616565222c2274797065223a226f726465726564222c2263726561746564223a22323032362d30312d30315430303a30303a30342e3030305a222c2273756d6d617279223a226f726465726564222c2264617461223a307d');
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (5, '019b76dab7a070009edbec05c47025ec', '', 'ordered', 'ordered', 'timestamped:hookpost:', 'evt_019b76dab7a070009edbec05c47025ec', 0, NULL, 'o', NULL, 128, 126, 127, '\x7b226964223a226576745f3031396237366461623761303730303039656462656330356334373032356563222c2274797065223a226f726465726564222c2263726561746564223a22323032362d30312d30315430303a30303a30342e3030305a222c2273756d6d617279223a226f726465726564222c2264617461223a317d');
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (6, '019b76dab7a070009edbec05c4db1607', '', 'ordered', 'ordered', 'timestamped:hookpost:', 'evt_019b76dab7a070009edbec05c4db1607', 0, NULL, 'o', NULL, 128, 126, 127, '\x7b226964223a226576745f3031396237366461623761303730303039656462656330356334646231363037222c2274797065223a226f726465726564222c2263726561746564223a22323032362d30312d30315430303a30303a30342e3030305a222c2273756d6d617279223a226f726465726564222c2264617461223a327d');
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (7, '019b76dab7a070009edbec05c5426814', '', 'disabled', 'disabled', 'timestamped:hookpost:', 'evt_019b76dab7a070009edbec05c5426814', 0, NULL, NULL, NULL, 153, 128, 152, '\x7b226964223a226576745f3031396237366461623761303730303039656462656330356335343236383134222c2274797065223a2264697361626c6564222c2263726561746564223a22323032362d30312d30315430303a30303a30342e3030305a222c2273756d6d617279223a2264697361626c6564222c2264617461223a226f6c646572207468616e2069747320776562686f6f6b227d');
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (8, '019b76dabb8870009edbec05c55e1f47', '', 'disabled', 'disabled', 'timestamped:hookpost:', 'evt_019b76dabb8870009edbec05c55e1f47', 0, NULL, NULL, NULL, 135, 128, 134, '\x7b226964223a226576745f3031396237366461626238383730303039656462656330356335356531663437222c2274797065223a2264697361626c6564222c2263726561746564223a22323032362d30312d30315430303a30303a30352e3030305a222c2273756d6d617279223a2264697361626c6564222c2264617461223a22676f6e65227d');
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (9, '019b76dabb8870009edbec05c5e31d62', '', 'disabled', 'disabled', 'timestamped:hookpost:', 'evt_019b76dabb8870009edbec05c5e31d62', 0, NULL, NULL, NULL, 137, 128, 136, '\x7b226964223a226576745f3031396237366461626238383730303039656462656330356335653331643632222c2274797065223a2264697361626c6564222c2263726561746564223a22323032362d30312d30315430303a30303a30352e3030305a222c2273756d6d617279223a2264697361626c6564222c2264617461223a226d6973736564227d');
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (10, '019b76dabf7070009edbec05c5ff7f58', '', 'deleted', 'deleted', 'timestamped:hookpost:', 'evt_019b76dabf7070009edbec05c5ff7f58', 0, NULL, NULL, NULL, 136, 126, 135, '\x7b226964223a226576745f3031396237366461626637303730303039656462656330356335666637663538222c2274797065223a2264656c65746564222c2263726561746564223a22323032362d30312d30315430303a30303a30362e3030305a222c2273756d6d617279223a2264656c65746564222c2264617461223a2264656c65746564227d');
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (11, '019b76dac35870009edbec05c67060f6', 'acme', 'paused', 'paused', 'timestamped:hookpost:', 'evt_019b76dac35870009edbec05c67060f6', 0, NULL, NULL, NULL, 133, 124, 132, '\x7b226964223a226576745f3031396237366461633335383730303039656462656330356336373036306636222c2274797065223a22706175736564222c2263726561746564223a22323032362d30312d30315430303a30303a30372e3030305a222c2273756d6d617279223a22706175736564222c2264617461223a22706175736564227d');
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (12, '019b76dac74070009edbec05c68dc528', '', 'replayed', 'replayed', 'timestamped:hookpost:', 'evt_019b76dac74070009edbec05c68dc528', 0, NULL, NULL, NULL, 139, 128, 138, '\x7b226964223a226576745f3031396237366461633734303730303039656462656330356336386463353238222c2274797065223a227265706c61796564222c2263726561746564223a22323032362d30312d30315430303a30303a30382e3030305a222c2273756d6d617279223a227265706c61796564222c2264617461223a227265706c61796564227d');
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (13, '019b76dacb2870009edbec05c726211e', '', 'test.ping', 'test.ping', 'timestamped:hookpost:', 'evt_019b76dacb2870009edbec05c726211e', 1, NULL, NULL, NULL, 151, 130, 150, '\x7b226964223a226576745f3031396237366461636232383730303039656462656330356337323632313165222c2274797065223a22746573742e70696e67222c2263726561746564223a22323032362d30312d30315430303a30303a30392e3030305a222c2273756d6d617279223a22746573742e70696e67222c2264617461223a7b226d657373616765223a2270696e676564227d7d');
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (14, '019b76dacf1070009edbec05c7a758b7', '', 'encrypted', 'encrypted', 'timestamped:hookpost:', 'evt_019b76dacf1070009edbec05c7a758b7', 0, NULL, NULL, NULL, 142, 130, 141, '\x7b226964223a226576745f3031396237366461636631303730303039656462656330356337613735386237222c2274797065223a22656e63727970746564222c2263726561746564223a22323032362d30312d30315430303a30303a31302e3030305a222c2273756d6d617279223a22656e63727970746564222c2264617461223a22656e63727970746564227d');
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (15, '019b76dad2f870009edbec05c7c76ce2', 'other', 'queued', 'queued', 'timestamped:hookpost:', 'evt_019b76dad2f870009edbec05c7c76ce2', 0, NULL, NULL, NULL, 133, 124, 132, '\x7b226964223a226576745f3031396237366461643266383730303039656462656330356337633736636532222c2274797065223a22717565756564222c2263726561746564223a22323032362d30312d30315430303a30303a31312e3030305a222c2273756d6d617279223a22717565756564222c2264617461223a22717565756564227d');
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (16, '019b76dadac870009edbec05c7f4493e', '', 'limited', 'limited', 'timestamped:hookpost:', 'evt_019b76dadac870009edbec05c7f4493e', 0, NULL, NULL, NULL, 128, 126, 127, '\x7b226964223a226576745f3031396237366461646163383730303039656462656330356337663434393365222c2274797065223a226c696d69746564222c2263726561746564223a22323032362d30312d30315430303a30303a31332e3030305a222c2273756d6d617279223a226c696d69746564222c2264617461223a307d');
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (17, '019b76dadac870009edbec05c870112a', '', 'limited', 'limited', 'timestamped:hookpost:', 'evt_019b76dadac870009edbec05c870112a', 0, NULL, NULL, NULL, 128, 126, 127, '\x7b226964223a226576745f3031396237366461646163383730303039656462656330356338373031313261222c2274797065223a226c696d69746564222c2263726561746564223a22323032362d30312d30315430303a30303a31332e3030305a222c2273756d6d617279223a226c696d69746564222c2264617461223a317d');
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (18, '019b76dadac870009edbec05c8a4dd0d', '', 'limited', 'limited', 'timestamped:hookpost:', 'evt_019b76dadac870009edbec05c8a4dd0d', 0, NULL, NULL, NULL, 128, 126, 127, '\x7b226964223a226576745f3031396237366461646163383730303039656462656330356338613464643064222c2274797065223a226c696d69746564222c2263726561746564223a22323032362d30312d30315430303a30303a31332e3030305a222c2273756d6d617279223a226c696d69746564222c2264617461223a327d');
INSERT INTO public.hookpost_events OVERRIDING SYSTEM VALUE VALUES (19, '019b76dadac870009edbec05c970f945', 'other', 'flying', 'flying', 'timestamped:hookpost:', 'evt_019b76dadac870009edbec05c970f945', 0, NULL, NULL, NULL, 133, 124, 132, '\x7b226964223a226576745f3031396237366461646163383730303039656462656330356339373066393435222c2274797065223a22666c79696e67222c2263726561746564223a22323032362d30312d30315430303a30303a31332e3030305a222c2273756d6d617279223a22666c79696e67222c2264617461223a22666c79696e67227d');
INSERT INTO public.hookpost_jobs VALUES ('019b76dab3b870009edbec05c36247e4', '019b76dab3b870009edbec05c34b74be', '019b76dab3b870009edbec05c35a0c0b', 142, NULL, 0, NULL, NULL, 2, 0, 2, 1, 1767229203000000, 1767225603000000, 1767225603000000, '{}');
INSERT INTO public.hookpost_jobs VALUES ('019b76dab7a070009edbec05c3fc5667', '019b76dab7a070009edbec05c3dde704', '019b76dab7a070009edbec05c3f07aee', 128, 'o', 4, NULL, NULL, 2, 0, 2, 1, 1767229204000000, 1767225604000000, 1767225604000000, '{}');
INSERT INTO public.hookpost_jobs VALUES ('019b76dab7a070009edbec05c47bff20', '019b76dab7a070009edbec05c3dde704', '019b76dab7a070009edbec05c47025ec', 128, 'o', 5, NULL, NULL, 1, 0, 3, 2, 1767225604000000, NULL, 1767225604000000, '{}');
INSERT INTO public.hookpost_jobs VALUES ('019b76dab7a070009edbec05c4e5e234', '019b76dab7a070009edbec05c3dde704', '019b76dab7a070009edbec05c4db1607', 128, 'o', 6, NULL, NULL, 1, 0, 3, 2, 1767225604000000, NULL, 1767225604000000, '{}');
INSERT INTO public.hookpost_jobs VALUES ('019b76dac35870009edbec05c67872fe', '019b76dac35870009edbec05c64517b3', '019b76dac35870009edbec05c67060f6', 133, NULL, 0, NULL, NULL, 1, 0, 0, 2, 1767225607000000, NULL, 1767225607000000, '{}');
INSERT INTO public.hookpost_jobs VALUES ('019b76dac74070009edbec05c70ad04c', '019b76dac74070009edbec05c68118d2', '019b76dac74070009edbec05c68dc528', 139, NULL, 12, '019b76dac74070009edbec05c695856d', 'evt_914015270e8f44f49638828318d66137', 1, 0, 0, 0, 1767225608000000, NULL, 1767225608000000, '{}');
INSERT INTO public.hookpost_jobs VALUES ('019b76dacb2870009edbec05c72714e1', '019b76dacb2870009edbec05c7148a8c', '019b76dacb2870009edbec05c726211e', 151, NULL, 0, NULL, NULL, 1, 0, 0, 0, 1767225609000000, NULL, 1767225609000000, '{}');
INSERT INTO public.hookpost_jobs VALUES ('019b76dacf1070009edbec05c7b0209d', '019b76dacf1070009edbec05c73378ec', '019b76dacf1070009edbec05c7a758b7', 142, NULL, 0, NULL, NULL, 1, 0, 0, 2, 1767225610000000, NULL, 1767225610000000, '{}');
INSERT INTO public.hookpost_jobs VALUES ('019b76dad2f870009edbec05c7cf6f25', '019b76dad2f870009edbec05c7b9158b', '019b76dad2f870009edbec05c7c76ce2', 133, NULL, 0, NULL, NULL, 1, 0, 0, 2, 1767225611000000, NULL, 1767225611000000, '{}');
INSERT INTO public.hookpost_jobs VALUES ('019b76dadac870009edbec05c878ce09', '019b76dadac870009edbec05c7e73f53', '019b76dadac870009edbec05c870112a', 128, NULL, 0, NULL, NULL, 1, 0, 0, 2, 1767225613000000, NULL, 1767225613000000, '{}');
INSERT INTO public.hookpost_jobs VALUES ('019b76dadac870009edbec05c8ad27ec', '019b76dadac870009edbec05c7e73f53', '019b76dadac870009edbec05c8a4dd0d', 128, NULL, 0, NULL, NULL, 1, 0, 0, 2, 1767225613000000, NULL, 1767225613000000, '{}');
INSERT INTO public.hookpost_jobs VALUES ('019b76dadac870009edbec05c9c2487c', '019b76dad6e070009edbec05c7d8586b', '019b76dadac870009edbec05c970f945', 133, NULL, 0, NULL, NULL, 1, 0, 1, 2, 1767225658000000, 1767225613000000, 1767225613000000, '{"Host":"flying.example.com","Content-Type":"application/json","User-Agent":"hookpost","Accept-Encoding":"identity","Hookpost-Event-Id":"evt_019b76dadac870009edbec05c970f945","Hookpost-Delivery-Id":"whd_019b76dadac870009edbec05c9c2487c","Hookpost-Signature":"t=1767225613,v1=58ac8bfa1073326dd9d2bb53e84b6ee03f441868a15608cc2d52ec89ae0f5195","X-Idempotency-Key":"evt_019b76dadac870009edbec05c970f945","Content-Length":"133"}');
INSERT INTO public.hookpost_log VALUES ('019b76daabe870009edbec05c2371e32', '019b76daabe870009edbec05c1be7beb', '019b76daabe870009edbec05c22137c4', 'acme', 1, 'success', NULL, '{"Host":"done.example.com","Content-Type":"application/json","User-Agent":"hookpost","Accept-Encoding":"identity","Hookpost-Event-Id":"evt_019b76daabe870009edbec05c22137c4","Hookpost-Delivery-Id":"whd_019b76daabe870009edbec05c2371e32","Hookpost-Signature":"t=1767225601,v1=6472d63b8fa69120a49f47d9b5974a0b855fcd5bb5419cf9103a0fbcc98e30be","X-Idempotency-Key":"evt_019b76daabe870009edbec05c22137c4","Content-Length":"149"}', NULL, 1767225601000000, 1767225601000000, 200, NULL, 0, '{}', '', 0, 0);
INSERT INTO public.hookpost_log VALUES ('019b76daafd070009edbec05c2de7d1d', '019b76daafd070009edbec05c2c62833', '019b76daafd070009edbec05c2d57c9b', '', 1, 'failed', NULL, '{"Host":"exhausted.example.com","Content-Type":"application/json","User-Agent":"hookpost","Accept-Encoding":"identity","Hookpost-Event-Id":"evt_019b76daafd070009edbec05c2d57c9b","Hookpost-Delivery-Id":"whd_019b76daafd070009edbec05c2de7d1d","Hookpost-Signature":"t=1767225602,v1=8f99cb78d37a48955a12b0435a95afb79b2ed7b27691937fc0a020c6acc06483","X-Idempotency-Key":"evt_019b76daafd070009edbec05c2d57c9b","Content-Length":"142"}', NULL, 1767225602000000, 1767225602000000, 400, NULL, 0, '{"x-why":"bad","content-length":"3","content-type":"text/plain; charset=utf-8"}', 'No.', 0, 0);
INSERT INTO public.hookpost_log VALUES ('019b76dab3b870009edbec05c36247e4', '019b76dab3b870009edbec05c34b74be', '019b76dab3b870009edbec05c35a0c0b', 'acme', 1, 'failed', NULL, '{"Host":"scheduled.example.com","Content-Type":"application/json","User-Agent":"hookpost","Accept-Encoding":"identity","Hookpost-Event-Id":"evt_019b76dab3b870009edbec05c35a0c0b","Hookpost-Delivery-Id":"whd_019b76dab3b870009edbec05c36247e4","Hookpost-Signature":"t=1767225603,v1=facdd45753941fe654a31e65ecc60226a90536d8cc6b8f3367f346fc74b29ff9","X-Idempotency-Key":"evt_019b76dab3b870009edbec05c35a0c0b","Content-Length":"142"}', 1767229203000000, 1767225603000000, 1767225603000000, 500, NULL, 0, '{}', '', 0, 0);
INSERT INTO public.hookpost_log VALUES ('019b76dab7a070009edbec05c3fc5667', '019b76dab7a070009edbec05c3dde704', '019b76dab7a070009edbec05c3f07aee', '', 1, 'failed', NULL, '{"Host":"ordered.example.com","Content-Type":"application/json","User-Agent":"hookpost","Accept-Encoding":"identity","Hookpost-Event-Id":"evt_019b76dab7a070009edbec05c3f07aee","Hookpost-Delivery-Id":"whd_019b76dab7a070009edbec05c3fc5667","Hookpost-Signature":"t=1767225604,v1=4e597e2ce072d1c0bd7852ef11d14392866d7da14115796ef1f94e24807581d1","X-Idempotency-Key":"evt_019b76dab7a070009edbec05c3f07aee","Content-Length":"128"}', 1767229204000000, 1767225604000000, 1767225604000000, NULL, 'connection: ConnectError at https://ordered.example.com', 0, NULL, NULL, 0, 0);
INSERT INTO public.hookpost_log VALUES ('019b76dabb8870009edbec05c565dd78', '019b76dabb8870009edbec05c5514d6c', '019b76dabb8870009edbec05c55e1f47', '', 1, 'failed', NULL, '{"Host":"disabled.example.com","Content-Type":"application/json","User-Agent":"hookpost","Accept-Encoding":"identity","Hookpost-Event-Id":"evt_019b76dabb8870009edbec05c55e1f47","Hookpost-Delivery-Id":"whd_019b76dabb8870009edbec05c565dd78","Hookpost-Signature":"t=1767225605,v1=6cda7c7918b105804caf714571b0ead2a665ef7a6a95cfdcb56951499de352c4","X-Idempotency-Key":"evt_019b76dabb8870009edbec05c55e1f47","Content-Length":"135"}', NULL, 1767225605000000, 1767225605000000, 410, NULL, 0, '{}', '', 0, 0);
INSERT INTO public.hookpost_log VALUES ('019b76dabf7070009edbec05c6077806', '019b76dabf7070009edbec05c5f20d90', '019b76dabf7070009edbec05c5ff7f58', '', 1, 'failed', NULL, '{}', NULL, 1767225606000000, 1767225606000000, NULL, 'cancelled: the webhook was deleted', NULL, NULL, NULL, 0, 0);
INSERT INTO public.hookpost_log VALUES ('019b76dac74070009edbec05c695856d', '019b76dac74070009edbec05c68118d2', '019b76dac74070009edbec05c68dc528', '', 1, 'success', NULL, '{"Host":"replayed.example.com","Content-Type":"application/json","User-Agent":"hookpost","Accept-Encoding":"identity","Hookpost-Event-Id":"evt_019b76dac74070009edbec05c68dc528","Hookpost-Delivery-Id":"whd_019b76dac74070009edbec05c695856d","Hookpost-Signature":"t=1767225608,v1=0285b96a4748a3a821b64bdff233a7f4be5c157b7252bf022810bea63999bcab","X-Idempotency-Key":"evt_019b76dac74070009edbec05c68dc528","Content-Length":"139"}', NULL, 1767225608000000, 1767225608000000, 200, NULL, 0, '{}', '', 0, 0);
INSERT INTO public.hookpost_log VALUES ('019b76dadac870009edbec05c7fc4eca', '019b76dadac870009edbec05c7e73f53', '019b76dadac870009edbec05c7f4493e', '', 1, 'success', NULL, '{"Host":"limited.example.com","Content-Type":"application/json","User-Agent":"hookpost","Accept-Encoding":"identity","Hookpost-Event-Id":"evt_019b76dadac870009edbec05c7f4493e","Hookpost-Delivery-Id":"whd_019b76dadac870009edbec05c7fc4eca","Hookpost-Signature":"t=1767225613,v1=d97b391fd1109d3c2beddc999c5270d9049b79fd3b6813e040b84a0e319a8b2d","X-Idempotency-Key":"evt_019b76dadac870009edbec05c7f4493e","Content-Length":"128"}', NULL, 1767225613000000, 1767225613000000, 200, NULL, 0, '{}', '', 0, 0);
INSERT INTO public.hookpost_migrations VALUES ('0001_tables', '0c00cf59-a080-4621-969e-51a0c6a7f31e');
INSERT INTO public.hookpost_subscriptions VALUES ('acme', 'done.*', '019b76daabe870009edbec05c1be7beb');
INSERT INTO public.hookpost_subscriptions VALUES ('acme', 'done', '019b76daabe870009edbec05c1be7beb');
INSERT INTO public.hookpost_subscriptions VALUES ('', 'exhausted', '019b76daafd070009edbec05c2c62833');
INSERT INTO public.hookpost_subscriptions VALUES ('acme', 'scheduled', '019b76dab3b870009edbec05c34b74be');
INSERT INTO public.hookpost_subscriptions VALUES ('', 'ordered', '019b76dab7a070009edbec05c3dde704');
INSERT INTO public.hookpost_subscriptions VALUES ('acme', 'paused', '019b76dac35870009edbec05c64517b3');
INSERT INTO public.hookpost_subscriptions VALUES ('', 'replayed', '019b76dac74070009edbec05c68118d2');
INSERT INTO public.hookpost_subscriptions VALUES ('', 'pinged', '019b76dacb2870009edbec05c7148a8c');
INSERT INTO public.hookpost_subscriptions VALUES ('', 'encrypted', '019b76dacf1070009edbec05c73378ec');
INSERT INTO public.hookpost_subscriptions VALUES ('other', 'queued', '019b76dad2f870009edbec05c7b9158b');
INSERT INTO public.hookpost_subscriptions VALUES ('other', 'flying', '019b76dad6e070009edbec05c7d8586b');
INSERT INTO public.hookpost_subscriptions VALUES ('', 'limited', '019b76dadac870009edbec05c7e73f53');
INSERT INTO public.hookpost_webhooks VALUES ('019b76daabe870009edbec05c1be7beb', '019b76daabe870009edbec05c1be7beb', 'acme', 'active', 'https://done.example.com/in', '["Done", "done.*"]', 'done', '{"plan":"gold"}', '{}', 0, '{"secret": "the-secret-of-done", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}', NULL, 0, 0, NULL, NULL, 1767225601000000);
INSERT INTO public.hookpost_webhooks VALUES ('019b76daafd070009edbec05c2c62833', '019b76daafd070009edbec05c2c62833', '', 'active', 'https://exhausted.example.com/in', '["exhausted"]', 'exhausted', '{}', '{}', 0, '{"secret": "the-secret-of-exhausted", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}', NULL, 0, 1, 1767225602000000, NULL, 1767225602000000);
INSERT INTO public.hookpost_webhooks VALUES ('019b76dab3b870009edbec05c34b74be', '019b76dab3b870009edbec05c34b74be', 'acme', 'active', 'https://scheduled.example.com/in', '["scheduled"]', 'scheduled', '{}', '{}', 0, '{"secret": "the-secret-of-scheduled", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}', NULL, 0, 1, 1767225603000000, NULL, 1767225603000000);
INSERT INTO public.hookpost_webhooks VALUES ('019b76dab7a070009edbec05c3dde704', '019b76dab7a070009edbec05c3dde704', '', 'active', 'https://ordered.example.com/in', '["ordered"]', 'ordered', '{}', '{}', 0, '{"secret": "the-secret-of-ordered", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}', NULL, 0, 1, 1767225604000000, NULL, 1767225604000000);
INSERT INTO public.hookpost_webhooks VALUES ('019b76dabb8870009edbec05c5514d6c', '019b76dabb8870009edbec05c5514d6c', '', 'disabled', 'https://disabled.example.com/in', '["disabled"]', 'disabled', '{}', '{}', 0, '{"secret": "the-secret-of-disabled", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}', NULL, 0, 1, 1767225605000000, 'the receiver answered 410 Gone', 1767225605000000);
INSERT INTO public.hookpost_webhooks VALUES ('019b76dabf7070009edbec05c5f20d90', '019b76dabf7070009edbec05c5f20d90', '', 'deleted', '', '[]', '', '{}', '{}', 0, '', NULL, 0, 0, NULL, NULL, 1767225606000000);
INSERT INTO public.hookpost_webhooks VALUES ('019b76dac35870009edbec05c64517b3', '019b76dac35870009edbec05c64517b3', 'acme', 'paused', 'https://paused.example.com/in', '["paused"]', 'paused', '{}', '{}', 0, '{"secret": "the-secret-of-paused", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}', NULL, 4611686018427387904, 0, NULL, NULL, 1767225607000000);
INSERT INTO public.hookpost_webhooks VALUES ('019b76dac74070009edbec05c68118d2', '019b76dac74070009edbec05c68118d2', '', 'active', 'https://replayed.example.com/in', '["replayed"]', 'replayed', '{}', '{}', 0, '{"secret": "the-secret-of-replayed", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}', NULL, 0, 0, NULL, NULL, 1767225608000000);
INSERT INTO public.hookpost_webhooks VALUES ('019b76dacb2870009edbec05c7148a8c', '019b76dacb2870009edbec05c7148a8c', '', 'active', 'https://pinged.example.com/in', '["pinged"]', 'pinged', '{}', '{}', 0, '{"secret": "the-secret-of-pinged", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}', NULL, 0, 0, NULL, NULL, 1767225609000000);
INSERT INTO public.hookpost_webhooks VALUES ('019b76dacf1070009edbec05c73378ec', '019b76dacf1070009edbec05c73378ec', '', 'active', 'https://encrypted.example.com/in', '["encrypted"]', 'encrypted', '{}', '{"X-Token": "[REDACTED]"}', 1, 'gAAAAABrOLMUyBurybQKvUkPqt0e3Hx4SUJTs5T_JAbTiNOFfTurmu6oiuI7XOm3sdXi-4E-kJ26aSOQRFWO_-NQsSytqVg8H9pK3g0T_EZ0pdG5DkT4zDTS9xrOwoeMhmoP6b83Uem8pF_bT29BRhUTgjQvmHdJJUivds1TPyOl7YCjbCacbqFy7fey07BrsSAJh-pBPA174kDBXYuBcDtt1XgSloW4Svi8fN68K_rQBa6mO65vHeALbqul2XivnCN0Vj35DpHTn3b_hZwJpMo0MQNkNniAy6BuUxtcl24E4DqIGNMGZ1s=', NULL, 0, 0, NULL, NULL, 1767225610000000);
INSERT INTO public.hookpost_webhooks VALUES ('019b76dad2f870009edbec05c7b9158b', '019b76dad2f870009edbec05c7b9158b', 'other', 'active', 'https://queued.example.com/in', '["queued"]', 'queued', '{}', '{}', 0, '{"secret": "the-secret-of-queued", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}', NULL, 0, 0, NULL, NULL, 1767225611000000);
INSERT INTO public.hookpost_webhooks VALUES ('019b76dad6e070009edbec05c7d8586b', '019b76dad6e070009edbec05c7d8586b', 'other', 'active', 'https://flying.example.com/in', '["flying"]', 'flying', '{}', '{}', 0, '{"secret": "the-secret-of-flying", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}', NULL, 0, 0, NULL, NULL, 1767225612000000);
INSERT INTO public.hookpost_webhooks VALUES ('019b76dadac870009edbec05c7e73f53', '019b76dadac870009edbec05c7e73f53', '', 'active', 'https://limited.example.com/in', '["limited"]', 'limited', '{}', '{}', 0, '{"secret": "the-secret-of-limited", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}', 0.0016666666666666668, 1767226213000000, 0, NULL, NULL, 1767225613000000);
SELECT pg_catalog.setval('public.hookpost_events_seq_seq', 19, true);
ALTER TABLE ONLY public.hookpost_events
    ADD CONSTRAINT hookpost_events_id_key UNIQUE (id);
ALTER TABLE ONLY public.hookpost_jobs
    ADD CONSTRAINT hookpost_jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.hookpost_log
    ADD CONSTRAINT hookpost_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.hookpost_migrations
    ADD CONSTRAINT hookpost_migrations_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.hookpost_subscriptions
    ADD CONSTRAINT hookpost_subscriptions_pkey PRIMARY KEY (tenant, pattern, webhook_id);
ALTER TABLE ONLY public.hookpost_webhooks
    ADD CONSTRAINT hookpost_webhooks_pkey PRIMARY KEY (id);
CREATE UNIQUE INDEX hookpost_events_dedupe ON public.hookpost_events USING btree (dedupe_key, tenant) WHERE (dedupe_key IS NOT NULL);
CREATE INDEX hookpost_events_tenant ON public.hookpost_events USING btree (tenant, id COLLATE "POSIX");
CREATE INDEX hookpost_jobs_due ON public.hookpost_jobs USING btree (due_at) WHERE (state = ANY (ARRAY[1, 2]));
CREATE INDEX hookpost_jobs_event ON public.hookpost_jobs USING btree (event_id, webhook_id);
CREATE INDEX hookpost_jobs_line ON public.hookpost_jobs USING btree (order_key, webhook_id, seq) WHERE (order_key IS NOT NULL);
CREATE INDEX hookpost_jobs_next ON public.hookpost_jobs USING btree (state, webhook_id, lane, id COLLATE "POSIX", due_at);
CREATE INDEX hookpost_log_event ON public.hookpost_log USING btree (event_id, webhook_id);
CREATE INDEX hookpost_log_failed ON public.hookpost_log USING btree (id) WHERE (status = 'failed'::text);
CREATE INDEX hookpost_log_tenant ON public.hookpost_log USING btree (status, tenant, id COLLATE "POSIX");
CREATE INDEX hookpost_log_webhook ON public.hookpost_log USING btree (status, webhook_id, id COLLATE "POSIX");
CREATE INDEX hookpost_subscriptions_webhook ON public.hookpost_subscriptions USING btree (webhook_id);
CREATE INDEX hookpost_webhooks_all ON public.hookpost_webhooks USING btree (stamp) WHERE (state <> 'deleted'::text);
CREATE INDEX hookpost_webhooks_tenant ON public.hookpost_webhooks USING btree (tenant, stamp) WHERE (state <> 'deleted'::text);
