BEGIN TRANSACTION;
CREATE TABLE hookpost_events (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    tenant TEXT NOT NULL,
    type TEXT NOT NULL,
    summary TEXT NOT NULL,
    format TEXT NOT NULL,
    wire_id TEXT NOT NULL,
    is_ping INTEGER NOT NULL,
    dedupe_key TEXT,
    order_key TEXT,
    trace TEXT,
    size INTEGER NOT NULL,
    data_start INTEGER NOT NULL,
    data_end INTEGER NOT NULL,
    content BLOB NOT NULL
);
INSERT INTO "hookpost_events" VALUES(1,'019b76daabe870009edbec05bb267dd6','acme','done.well','Hi','timestamped:hookpost:','evt_019b76daabe870009edbec05bb267dd6',0,'k',NULL,NULL,149,123,148,X'7B226964223A226576745F3031396237366461616265383730303039656462656330356262323637646436222C2274797065223A22646F6E652E77656C6C222C2263726561746564223A22323032362D30312D30315430303A30303A30312E3030305A222C2273756D6D617279223A224869222C2264617461223A7B226E616D65223A225A6FC3AB2773222C226E223A312E357D7D');
INSERT INTO "hookpost_events" VALUES(2,'019b76daafd070009edbec05bbc6632e','','exhausted','exhausted','timestamped:hookpost:','evt_019b76daafd070009edbec05bbc6632e',0,NULL,NULL,NULL,142,130,141,X'7B226964223A226576745F3031396237366461616664303730303039656462656330356262633636333265222C2274797065223A22657868617573746564222C2263726561746564223A22323032362D30312D30315430303A30303A30322E3030305A222C2273756D6D617279223A22657868617573746564222C2264617461223A22657868617573746564227D');
INSERT INTO "hookpost_events" VALUES(3,'019b76dab3b870009edbec05bc00651c','acme','scheduled','scheduled','timestamped:hookpost:','evt_019b76dab3b870009edbec05bc00651c',0,NULL,NULL,NULL,142,130,141,X'7B226964223A226576745F3031396237366461623362383730303039656462656330356263303036353163222C2274797065223A227363686564756C6564222C2263726561746564223A22323032362D30312D30315430303A30303A30332E3030305A222C2273756D6D617279223A227363686564756C6564222C2264617461223A227363686564756C6564227D');
INSERT INTO "hookpost_events" VALUES(4,'019b76dab7a070009edbec05bc32255d','','ordered','ordered','timestamped:hookpost:','evt_019b76dab7a070009edbec05bc32255d',0,NULL,'o',NULL,128,126,127,X'7B226964223A226576745F3031396237366461623761303730303039656462656330356263333232353564222C2274797065223A226F726465726564222C2263726561746564223A22323032362D30312D30315430303A30303A30342E3030305A222C2273756D6D617279223A226F726465726564222C2264617461223A307D');
INSERT INTO "hookpost_events" VALUES(5,'019b76dab7a070009edbec05bc5c7dd2','','ordered','ordered','timestamped:hookpost:','evt_019b76dab7a070009edbec05bc5c7dd2',0,NULL,'o',NULL,128,126,127,X'7B226964223A226576745F3031396237366461623761303730303039656462656330356263356337646432222C2274797065223A226F726465726564222C2263726561746564223A22323032362D30312D30315430303A30303A30342E3030305A222C2273756D6D617279223A226F726465726564222C2264617461223A317D');
INSERT INTO "hookpost_events" VALUES(6,'019b76dab7a070009edbec05bc834774','','ordered','ordered','timestamped:hookpost:','evt_019b76dab7a070009edbec05bc834774',0,NULL,'o',NULL,128,126,127,X'7B226964223A226576745F3031396237366461623761303730303039656462656330356263383334373734222C2274797065223A226F726465726564222C2263726561746564223A22323032362D30312D30315430303A30303A30342E3030305A222C2273756D6D617279223A226F726465726564222C2264617461223A327D');
INSERT INTO "hookpost_events" VALUES(7,'019b76dab7a070009edbec05bc9919f9','','disabled','disabled','timestamped:hookpost:','evt_019b76dab7a070009edbec05bc9919f9',0,NULL,NULL,NULL,153,128,152,X'7B226964223A226576745F3031396237366461623761303730303039656462656330356263393931396639222C2274797065223A2264697361626C6564222C2263726561746564223A22323032362D30312D30315430303A30303A30342E3030305A222C2273756D6D617279223A2264697361626C6564222C2264617461223A226F6C646572207468616E2069747320776562686F6F6B227D');
INSERT INTO "hookpost_events" VALUES(8,'019b76dabb8870009edbec05bcaa0952','','disabled','disabled','timestamped:hookpost:','evt_019b76dabb8870009edbec05bcaa0952',0,NULL,NULL,NULL,135,128,134,X'7B226964223A226576745F3031396237366461626238383730303039656462656330356263616130393532222C2274797065223A2264697361626C6564222C2263726561746564223A22323032362D30312D30315430303A30303A30352E3030305A222C2273756D6D617279223A2264697361626C6564222C2264617461223A22676F6E65227D');
INSERT INTO "hookpost_events" VALUES(9,'019b76dabb8870009edbec05bcd41a26','','disabled','disabled','timestamped:hookpost:','evt_019b76dabb8870009edbec05bcd41a26',0,NULL,NULL,NULL,137,128,136,X'7B226964223A226576745F3031396237366461626238383730303039656462656330356263643431613236222C2274797065223A2264697361626C6564222C2263726561746564223A22323032362D30312D30315430303A30303A30352E3030305A222C2273756D6D617279223A2264697361626C6564222C2264617461223A226D6973736564227D');
INSERT INTO "hookpost_events" VALUES(10,'019b76dabf7070009edbec05bce473c8','','deleted','deleted','timestamped:hookpost:','evt_019b76dabf7070009edbec05bce473c8',0,NULL,NULL,NULL,136,126,135,X'7B226964223A226576745F3031396237366461626637303730303039656462656330356263653437336338222C2274797065223A2264656C65746564222C2263726561746564223A22323032362D30312D30315430303A30303A30362E3030305A222C2273756D6D617279223A2264656C65746564222C2264617461223A2264656C65746564227D');
INSERT INTO "hookpost_events" VALUES(11,'019b76dac35870009edbec05bd241726','acme','paused','paused','timestamped:hookpost:','evt_019b76dac35870009edbec05bd241726',0,NULL,NULL,NULL,133,124,132,X'7B226964223A226576745F3031396237366461633335383730303039656462656330356264323431373236222C2274797065223A22706175736564222C2263726561746564223A22323032362D30312D30315430303A30303A30372E3030305A222C2273756D6D617279223A22706175736564222C2264617461223A22706175736564227D');
INSERT INTO "hookpost_events" VALUES(12,'019b76dac74070009edbec05bd341828','','replayed','replayed','timestamped:hookpost:','evt_019b76dac74070009edbec05bd341828',0,NULL,NULL,NULL,139,128,138,X'7B226964223A226576745F3031396237366461633734303730303039656462656330356264333431383238222C2274797065223A227265706C61796564222C2263726561746564223A22323032362D30312D30315430303A30303A30382E3030305A222C2273756D6D617279223A227265706C61796564222C2264617461223A227265706C61796564227D');
INSERT INTO "hookpost_events" VALUES(13,'019b76dacb2870009edbec05bd6a74fc','','test.ping','test.ping','timestamped:hookpost:','evt_019b76dacb2870009edbec05bd6a74fc',1,NULL,NULL,NULL,151,130,150,X'7B226964223A226576745F3031396237366461636232383730303039656462656330356264366137346663222C2274797065223A22746573742E70696E67222C2263726561746564223A22323032362D30312D30315430303A30303A30392E3030305A222C2273756D6D617279223A22746573742E70696E67222C2264617461223A7B226D657373616765223A2270696E676564227D7D');
INSERT INTO "hookpost_events" VALUES(14,'019b76dacf1070009edbec05bd877179','','encrypted','encrypted','timestamped:hookpost:','evt_019b76dacf1070009edbec05bd877179',0,NULL,NULL,NULL,142,130,141,X'7B226964223A226576745F3031396237366461636631303730303039656462656330356264383737313739222C2274797065223A22656E63727970746564222C2263726561746564223A22323032362D30312D30315430303A30303A31302E3030305A222C2273756D6D617279223A22656E63727970746564222C2264617461223A22656E63727970746564227D');
INSERT INTO "hookpost_events" VALUES(15,'019b76dad2f870009edbec05bd97e7d7','other','queued','queued','timestamped:hookpost:','evt_019b76dad2f870009edbec05bd97e7d7',0,NULL,NULL,NULL,133,124,132,X'7B226964223A226576745F3031396237366461643266383730303039656462656330356264393765376437222C2274797065223A22717565756564222C2263726561746564223A22323032362D30312D30315430303A30303A31312E3030305A222C2273756D6D617279223A22717565756564222C2264617461223A22717565756564227D');
INSERT INTO "hookpost_events" VALUES(16,'019b76dadac870009edbec05bdaf2a72','','limited','limited','timestamped:hookpost:','evt_019b76dadac870009edbec05bdaf2a72',0,NULL,NULL,NULL,128,126,127,X'7B226964223A226576745F3031396237366461646163383730303039656462656330356264616632613732222C2274797065223A226C696D69746564222C2263726561746564223A22323032362D30312D30315430303A30303A31332E3030305A222C2273756D6D617279223A226C696D69746564222C2264617461223A307D');
INSERT INTO "hookpost_events" VALUES(17,'019b76dadac870009edbec05bdd1c36a','','limited','limited','timestamped:hookpost:','evt_019b76dadac870009edbec05bdd1c36a',0,NULL,NULL,NULL,128,126,127,X'7B226964223A226576745F3031396237366461646163383730303039656462656330356264643163333661222C2274797065223A226C696D69746564222C2263726561746564223A22323032362D30312D30315430303A30303A31332E3030305A222C2273756D6D617279223A226C696D69746564222C2264617461223A317D');
INSERT INTO "hookpost_events" VALUES(18,'019b76dadac870009edbec05bddf2ace','','limited','limited','timestamped:hookpost:','evt_019b76dadac870009edbec05bddf2ace',0,NULL,NULL,NULL,128,126,127,X'7B226964223A226576745F3031396237366461646163383730303039656462656330356264646632616365222C2274797065223A226C696D69746564222C2263726561746564223A22323032362D30312D30315430303A30303A31332E3030305A222C2273756D6D617279223A226C696D69746564222C2264617461223A327D');
INSERT INTO "hookpost_events" VALUES(19,'019b76dadac870009edbec05bdf88d93','other','flying','flying','timestamped:hookpost:','evt_019b76dadac870009edbec05bdf88d93',0,NULL,NULL,NULL,133,124,132,X'7B226964223A226576745F3031396237366461646163383730303039656462656330356264663838643933222C2274797065223A22666C79696E67222C2263726561746564223A22323032362D30312D30315430303A30303A31332E3030305A222C2273756D6D617279223A22666C79696E67222C2264617461223A22666C79696E67227D');
CREATE TABLE hookpost_jobs (
    id TEXT PRIMARY KEY,
    webhook_id TEXT NOT NULL,
    event_id TEXT NOT NULL,
    size INTEGER NOT NULL,
    order_key TEXT,
    seq BIGINT NOT NULL,
    replay_of TEXT,
    replay_key TEXT,
    attempt INTEGER NOT NULL,
    losses INTEGER NOT NULL,
    state INTEGER NOT NULL,
    lane INTEGER NOT NULL,
    due_at BIGINT NOT NULL,
    began_at BIGINT,
    updated_at BIGINT NOT NULL,
    request_headers TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO "hookpost_jobs" VALUES('019b76dab3b870009edbec05bc0270ef','019b76dab3b870009edbec05bbf8554b','019b76dab3b870009edbec05bc00651c',142,NULL,0,NULL,NULL,2,0,2,1,1767229203000000,1767225603000000,1767225603000000,'{}');
INSERT INTO "hookpost_jobs" VALUES('019b76dab7a070009edbec05bc35295e','019b76dab7a070009edbec05bc2a4e45','019b76dab7a070009edbec05bc32255d',128,'o',4,NULL,NULL,2,0,2,1,1767229204000000,1767225604000000,1767225604000000,'{}');
INSERT INTO "hookpost_jobs" VALUES('019b76dab7a070009edbec05bc5e7a9f','019b76dab7a070009edbec05bc2a4e45','019b76dab7a070009edbec05bc5c7dd2',128,'o',5,NULL,NULL,1,0,3,2,1767225604000000,NULL,1767225604000000,'{}');
INSERT INTO "hookpost_jobs" VALUES('019b76dab7a070009edbec05bc85376c','019b76dab7a070009edbec05bc2a4e45','019b76dab7a070009edbec05bc834774',128,'o',6,NULL,NULL,1,0,3,2,1767225604000000,NULL,1767225604000000,'{}');
INSERT INTO "hookpost_jobs" VALUES('019b76dac35870009edbec05bd25c976','019b76dac35870009edbec05bd13ad06','019b76dac35870009edbec05bd241726',133,NULL,0,NULL,NULL,1,0,0,2,1767225607000000,NULL,1767225607000000,'{}');
INSERT INTO "hookpost_jobs" VALUES('019b76dac74070009edbec05bd5b5bb5','019b76dac74070009edbec05bd2d074d','019b76dac74070009edbec05bd341828',139,NULL,12,'019b76dac74070009edbec05bd35bef8','evt_1f0a0c205fc64936b8f28b3e34c342b9',1,0,0,0,1767225608000000,NULL,1767225608000000,'{}');
INSERT INTO "hookpost_jobs" VALUES('019b76dacb2870009edbec05bd6b3fe7','019b76dacb2870009edbec05bd62b218','019b76dacb2870009edbec05bd6a74fc',151,NULL,0,NULL,NULL,1,0,0,0,1767225609000000,NULL,1767225609000000,'{}');
INSERT INTO "hookpost_jobs" VALUES('019b76dacf1070009edbec05bd895f5e','019b76dacf1070009edbec05bd73bfc8','019b76dacf1070009edbec05bd877179',142,NULL,0,NULL,NULL,1,0,0,2,1767225610000000,NULL,1767225610000000,'{}');
INSERT INTO "hookpost_jobs" VALUES('019b76dad2f870009edbec05bd9985ee','019b76dad2f870009edbec05bd90000f','019b76dad2f870009edbec05bd97e7d7',133,NULL,0,NULL,NULL,1,0,0,2,1767225611000000,NULL,1767225611000000,'{}');
INSERT INTO "hookpost_jobs" VALUES('019b76dadac870009edbec05bdd3f3ee','019b76dadac870009edbec05bda875ea','019b76dadac870009edbec05bdd1c36a',128,NULL,0,NULL,NULL,1,0,0,2,1767225613000000,NULL,1767225613000000,'{}');
INSERT INTO "hookpost_jobs" VALUES('019b76dadac870009edbec05bde0c895','019b76dadac870009edbec05bda875ea','019b76dadac870009edbec05bddf2ace',128,NULL,0,NULL,NULL,1,0,0,2,1767225613000000,NULL,1767225613000000,'{}');
INSERT INTO "hookpost_jobs" VALUES('019b76dadac870009edbec05bdfcc499','019b76dad6e070009edbec05bda02dd2','019b76dadac870009edbec05bdf88d93',133,NULL,0,NULL,NULL,1,0,1,2,1767225658000000,1767225613000000,1767225613000000,'{"Host":"flying.example.com","Content-Type":"application/json","User-Agent":"hookpost","Accept-Encoding":"identity","Hookpost-Event-Id":"evt_019b76dadac870009edbec05bdf88d93","Hookpost-Delivery-Id":"whd_019b76dadac870009edbec05bdfcc499","Hookpost-Signature":"t=1767225613,v1=2b276590b3c677254f3822342c1fc8e8f485f545fa5cbdaacbc1ee6c1fe9ab73","X-Idempotency-Key":"evt_019b76dadac870009edbec05bdf88d93","Content-Length":"133"}');
CREATE TABLE hookpost_log (
    id TEXT NOT NULL PRIMARY KEY,
    webhook_id TEXT NOT NULL,
    event_id TEXT NOT NULL,
    tenant TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    status TEXT NOT NULL,
    replay_of TEXT,
    request_headers TEXT NOT NULL,
    next_retry_at BIGINT,
    updated_at BIGINT NOT NULL,
    delivered_at BIGINT,
    response_status INTEGER,
    error TEXT,
    duration_ms BIGINT,
    response_headers TEXT,
    response_body TEXT,
    headers_cut INTEGER NOT NULL,
    body_cut INTEGER NOT NULL
);
INSERT INTO "hookpost_log" VALUES('019b76daabe870009edbec05bb2b8ca6','019b76daabe870009edbec05bb18c26f','019b76daabe870009edbec05bb267dd6','acme',1,'success',NULL,'{"Host":"done.example.com","Content-Type":"application/json","User-Agent":"hookpost","Accept-Encoding":"identity","Hookpost-Event-Id":"evt_019b76daabe870009edbec05bb267dd6","Hookpost-Delivery-Id":"whd_019b76daabe870009edbec05bb2b8ca6","Hookpost-Signature":"t=1767225601,v1=25fde577f11c175320811f9935e9874eac6e77456feafbfabf877373f665bfe0","X-Idempotency-Key":"evt_019b76daabe870009edbec05bb267dd6","Content-Length":"149"}',NULL,1767225601000000,1767225601000000,200,NULL,0,'{}','',0,0);
INSERT INTO "hookpost_log" VALUES('019b76daafd070009edbec05bbca17da','019b76daafd070009edbec05bbbd13a1','019b76daafd070009edbec05bbc6632e','',1,'failed',NULL,'{"Host":"exhausted.example.com","Content-Type":"application/json","User-Agent":"hookpost","Accept-Encoding":"identity","Hookpost-Event-Id":"evt_019b76daafd070009edbec05bbc6632e","Hookpost-Delivery-Id":"whd_019b76daafd070009edbec05bbca17da","Hookpost-Signature":"t=1767225602,v1=985e4713e2b6b837a89e5783e18aebe4252562cf15527dc5a45be72a034fccf4","X-Idempotency-Key":"evt_019b76daafd070009edbec05bbc6632e","Content-Length":"142"}',NULL,1767225602000000,1767225602000000,400,NULL,0,'{"x-why":"bad","content-length":"3","content-type":"text/plain; charset=utf-8"}','No.',0,0);
INSERT INTO "hookpost_log" VALUES('019b76dab3b870009edbec05bc0270ef','019b76dab3b870009edbec05bbf8554b','019b76dab3b870009edbec05bc00651c','acme',1,'failed',NULL,'{"Host":"scheduled.example.com","Content-Type":"application/json","User-Agent":"hookpost","Accept-Encoding":"identity","Hookpost-Event-Id":"evt_019b76dab3b870009edbec05bc00651c","Hookpost-Delivery-Id":"whd_019b76dab3b870009edbec05bc0270ef","Hookpost-Signature":"t=1767225603,v1=fec2aefa59cd8e9398f2f5229e994a4a4e382b6b6800e138048138cd5c043473","X-Idempotency-Key":"evt_019b76dab3b870009edbec05bc00651c","Content-Length":"142"}',1767229203000000,1767225603000000,1767225603000000,500,NULL,0,'{}','',0,0);
INSERT INTO "hookpost_log" VALUES('019b76dab7a070009edbec05bc35295e','019b76dab7a070009edbec05bc2a4e45','019b76dab7a070009edbec05bc32255d','',1,'failed',NULL,'{"Host":"ordered.example.com","Content-Type":"application/json","User-Agent":"hookpost","Accept-Encoding":"identity","Hookpost-Event-Id":"evt_019b76dab7a070009edbec05bc32255d","Hookpost-Delivery-Id":"whd_019b76dab7a070009edbec05bc35295e","Hookpost-Signature":"t=1767225604,v1=4ddefb64fa7ac01ebeb477efbe6867a2e6017e3e43c8ef532a0fd050aac886f6","X-Idempotency-Key":"evt_019b76dab7a070009edbec05bc32255d","Content-Length":"128"}',1767229204000000,1767225604000000,1767225604000000,NULL,'connection: ConnectError at https://ordered.example.com',0,NULL,NULL,0,0);
INSERT INTO "hookpost_log" VALUES('019b76dabb8870009edbec05bcabed98','019b76dabb8870009edbec05bca269c2','019b76dabb8870009edbec05bcaa0952','',1,'failed',NULL,'{"Host":"disabled.example.com","Content-Type":"application/json","User-Agent":"hookpost","Accept-Encoding":"identity","Hookpost-Event-Id":"evt_019b76dabb8870009edbec05bcaa0952","Hookpost-Delivery-Id":"whd_019b76dabb8870009edbec05bcabed98","Hookpost-Signature":"t=1767225605,v1=e07c946668bc88d7737c1a67710d5f7e1c36c6adac58db5f8e1588fa97d3a8f6","X-Idempotency-Key":"evt_019b76dabb8870009edbec05bcaa0952","Content-Length":"135"}',NULL,1767225605000000,1767225605000000,410,NULL,0,'{}','',0,0);
INSERT INTO "hookpost_log" VALUES('019b76dabf7070009edbec05bce6209f','019b76dabf7070009edbec05bcdc9a20','019b76dabf7070009edbec05bce473c8','',1,'failed',NULL,'{}',NULL,1767225606000000,1767225606000000,NULL,'cancelled: the webhook was deleted',NULL,NULL,NULL,0,0);
INSERT INTO "hookpost_log" VALUES('019b76dac74070009edbec05bd35bef8','019b76dac74070009edbec05bd2d074d','019b76dac74070009edbec05bd341828','',1,'success',NULL,'{"Host":"replayed.example.com","Content-Type":"application/json","User-Agent":"hookpost","Accept-Encoding":"identity","Hookpost-Event-Id":"evt_019b76dac74070009edbec05bd341828","Hookpost-Delivery-Id":"whd_019b76dac74070009edbec05bd35bef8","Hookpost-Signature":"t=1767225608,v1=9a4417cb6087e0331f015a44c5e8b68154b3042d2227c553456ddfb1cad86de4","X-Idempotency-Key":"evt_019b76dac74070009edbec05bd341828","Content-Length":"139"}',NULL,1767225608000000,1767225608000000,200,NULL,0,'{}','',0,0);
INSERT INTO "hookpost_log" VALUES('019b76dadac870009edbec05bdb0dd4e','019b76dadac870009edbec05bda875ea','019b76dadac870009edbec05bdaf2a72','',1,'success',NULL,'{"Host":"limited.example.com","Content-Type":"application/json","User-Agent":"hookpost","Accept-Encoding":"identity","Hookpost-Event-Id":"evt_019b76dadac870009edbec05bdaf2a72","Hookpost-Delivery-Id":"whd_019b76dadac870009edbec05bdb0dd4e","Hookpost-Signature":"t=1767225613,v1=016c23fe3a398e3c1ef3a791a4fa20c6747c7059ad2aa032afe7b1208385d025","X-Idempotency-Key":"evt_019b76dadac870009edbec05bdaf2a72","Content-Length":"128"}',NULL,1767225613000000,1767225613000000,200,NULL,0,'{}','',0,0);
CREATE TABLE "hookpost_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "hookpost_migrations" VALUES(1,'hookpost','0001_tables','2027-01-02 08:19:32.281141+00:00');
CREATE TABLE hookpost_subscriptions (
    tenant TEXT NOT NULL,
    pattern TEXT NOT NULL,
    webhook_id TEXT NOT NULL,
    PRIMARY KEY (tenant, pattern, webhook_id)
) WITHOUT ROWID;
INSERT INTO "hookpost_subscriptions" VALUES('acme','done','019b76daabe870009edbec05bb18c26f');
INSERT INTO "hookpost_subscriptions" VALUES('acme','done.*','019b76daabe870009edbec05bb18c26f');
INSERT INTO "hookpost_subscriptions" VALUES('','exhausted','019b76daafd070009edbec05bbbd13a1');
INSERT INTO "hookpost_subscriptions" VALUES('acme','scheduled','019b76dab3b870009edbec05bbf8554b');
INSERT INTO "hookpost_subscriptions" VALUES('','ordered','019b76dab7a070009edbec05bc2a4e45');
INSERT INTO "hookpost_subscriptions" VALUES('acme','paused','019b76dac35870009edbec05bd13ad06');
INSERT INTO "hookpost_subscriptions" VALUES('','replayed','019b76dac74070009edbec05bd2d074d');
INSERT INTO "hookpost_subscriptions" VALUES('','pinged','019b76dacb2870009edbec05bd62b218');
INSERT INTO "hookpost_subscriptions" VALUES('','encrypted','019b76dacf1070009edbec05bd73bfc8');
INSERT INTO "hookpost_subscriptions" VALUES('other','queued','019b76dad2f870009edbec05bd90000f');
INSERT INTO "hookpost_subscriptions" VALUES('other','flying','019b76dad6e070009edbec05bda02dd2');
INSERT INTO "hookpost_subscriptions" VALUES('','limited','019b76dadac870009edbec05bda875ea');
CREATE TABLE hookpost_webhooks (
    id TEXT PRIMARY KEY,
    stamp TEXT NOT NULL,
    tenant TEXT NOT NULL,
    state TEXT NOT NULL,
    url TEXT NOT NULL,
    patterns TEXT NOT NULL,
    description TEXT NOT NULL,
    metadata TEXT NOT NULL,
    shown_headers TEXT NOT NULL,
    has_login INTEGER NOT NULL,
    sealed TEXT NOT NULL,
    rate_limit DOUBLE PRECISION,
    held_until BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    failing_since BIGINT,
    disabled_reason TEXT,
    updated_at BIGINT NOT NULL
);
INSERT INTO "hookpost_webhooks" VALUES('019b76daabe870009edbec05bb18c26f','019b76daabe870009edbec05bb18c26f','acme','active','https://done.example.com/in','["Done", "done.*"]','done','{"plan":"gold"}','{}',0,'{"secret": "the-secret-of-done", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}',NULL,0,0,NULL,NULL,1767225601000000);
INSERT INTO "hookpost_webhooks" VALUES('019b76daafd070009edbec05bbbd13a1','019b76daafd070009edbec05bbbd13a1','','active','https://exhausted.example.com/in','["exhausted"]','exhausted','{}','{}',0,'{"secret": "the-secret-of-exhausted", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}',NULL,0,1,1767225602000000,NULL,1767225602000000);
INSERT INTO "hookpost_webhooks" VALUES('019b76dab3b870009edbec05bbf8554b','019b76dab3b870009edbec05bbf8554b','acme','active','https://scheduled.example.com/in','["scheduled"]','scheduled','{}','{}',0,'{"secret": "the-secret-of-scheduled", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}',NULL,0,1,1767225603000000,NULL,1767225603000000);
INSERT INTO "hookpost_webhooks" VALUES('019b76dab7a070009edbec05bc2a4e45','019b76dab7a070009edbec05bc2a4e45','','active','https://ordered.example.com/in','["ordered"]','ordered','{}','{}',0,'{"secret": "the-secret-of-ordered", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}',NULL,0,1,1767225604000000,NULL,1767225604000000);
INSERT INTO "hookpost_webhooks" VALUES('019b76dabb8870009edbec05bca269c2','019b76dabb8870009edbec05bca269c2','','disabled','https://disabled.example.com/in','["disabled"]','disabled','{}','{}',0,'{"secret": "the-secret-of-disabled", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}',NULL,0,1,1767225605000000,'the receiver answered 410 Gone',1767225605000000);
INSERT INTO "hookpost_webhooks" VALUES('019b76dabf7070009edbec05bcdc9a20','019b76dabf7070009edbec05bcdc9a20','','deleted','','[]','','{}','{}',0,'',NULL,0,0,NULL,NULL,1767225606000000);
INSERT INTO "hookpost_webhooks" VALUES('019b76dac35870009edbec05bd13ad06','019b76dac35870009edbec05bd13ad06','acme','paused','https://paused.example.com/in','["paused"]','paused','{}','{}',0,'{"secret": "the-secret-of-paused", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}',NULL,4611686018427387904,0,NULL,NULL,1767225607000000);
INSERT INTO "hookpost_webhooks" VALUES('019b76dac74070009edbec05bd2d074d','019b76dac74070009edbec05bd2d074d','','active','https://replayed.example.com/in','["replayed"]','replayed','{}','{}',0,'{"secret": "the-secret-of-replayed", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}',NULL,0,0,NULL,NULL,1767225608000000);
INSERT INTO "hookpost_webhooks" VALUES('019b76dacb2870009edbec05bd62b218','019b76dacb2870009edbec05bd62b218','','active','https://pinged.example.com/in','["pinged"]','pinged','{}','{}',0,'{"secret": "the-secret-of-pinged", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}',NULL,0,0,NULL,NULL,1767225609000000);
INSERT INTO "hookpost_webhooks" VALUES('019b76dacf1070009edbec05bd73bfc8','019b76dacf1070009edbec05bd73bfc8','','active','https://encrypted.example.com/in','["encrypted"]','encrypted','{}','{"X-Token": "[REDACTED]"}',1,'gAAAAABrOLMUxwGO-inpULS_4zIv2M_OMWdiltuSEa6OVNr5F9bGXUjMa7IvRr_wCpNscK4FIOG8LK69icGuTzGyFzHxsWC5Yn-cTtnSk4V0XteFvojOVjL1gmGrxzTcjEzQHVMDunClA3cm9CXhWkt0SZHKjv0jq7CvZkux1K2TuY45V9jFdxky9-BPTFViy3pYry-6QfQgHNpqx6k5DeqSjnoK4dqzzuxlrJoEWUNqQ-JNqHsgNmvLcT3dezrHAuB8KOjGYnAE0TDJGFO1-7UPSNfaQdJ11m35gZuguE3x-zX-JRoKwQk=',NULL,0,0,NULL,NULL,1767225610000000);
INSERT INTO "hookpost_webhooks" VALUES('019b76dad2f870009edbec05bd90000f','019b76dad2f870009edbec05bd90000f','other','active','https://queued.example.com/in','["queued"]','queued','{}','{}',0,'{"secret": "the-secret-of-queued", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}',NULL,0,0,NULL,NULL,1767225611000000);
INSERT INTO "hookpost_webhooks" VALUES('019b76dad6e070009edbec05bda02dd2','019b76dad6e070009edbec05bda02dd2','other','active','https://flying.example.com/in','["flying"]','flying','{}','{}',0,'{"secret": "the-secret-of-flying", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}',NULL,0,0,NULL,NULL,1767225612000000);
INSERT INTO "hookpost_webhooks" VALUES('019b76dadac870009edbec05bda875ea','019b76dadac870009edbec05bda875ea','','active','https://limited.example.com/in','["limited"]','limited','{}','{}',0,'{"secret": "the-secret-of-limited", "headers": {}, "login": null, "old_secret": null, "grace_until": 0}',1.66666666666666677364e-03,1767226213000000,0,NULL,NULL,1767225613000000);
CREATE UNIQUE INDEX "idx_hookpost_migrations_migration_set_name"
    ON "hookpost_migrations" ("migration_set", "name");
CREATE INDEX hookpost_webhooks_all ON hookpost_webhooks (stamp) WHERE state <> 'deleted';
CREATE INDEX hookpost_webhooks_tenant ON hookpost_webhooks (tenant, stamp) WHERE state <> 'deleted';
CREATE INDEX hookpost_subscriptions_webhook ON hookpost_subscriptions (webhook_id);
CREATE INDEX hookpost_events_tenant ON hookpost_events (tenant, id);
CREATE UNIQUE INDEX hookpost_events_dedupe ON hookpost_events (dedupe_key, tenant)
    WHERE dedupe_key IS NOT NULL;
CREATE INDEX hookpost_jobs_next ON hookpost_jobs (state, webhook_id, lane, id, due_at);
CREATE INDEX hookpost_jobs_event ON hookpost_jobs (event_id, webhook_id);
CREATE INDEX hookpost_jobs_due ON hookpost_jobs (due_at) WHERE state IN (1, 2);
CREATE INDEX hookpost_jobs_line ON hookpost_jobs (order_key, webhook_id, seq)
    WHERE order_key IS NOT NULL;
CREATE INDEX hookpost_log_event ON hookpost_log (event_id, webhook_id);
CREATE INDEX hookpost_log_webhook ON hookpost_log (status, webhook_id, id);
CREATE INDEX hookpost_log_tenant ON hookpost_log (status, tenant, id);
CREATE INDEX hookpost_log_failed ON hookpost_log (id) WHERE status = 'failed';
COMMIT;
