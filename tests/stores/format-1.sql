-- A store of format 1, with history, a receipt, a deadline and an action that has failed once.
-- Every later release must open it. Never edit it: a new format gets a file of its own.
CREATE TABLE stateward_history (
    definition TEXT NOT NULL,
    id TEXT NOT NULL,
    revision BIGINT NOT NULL,
    place INTEGER NOT NULL,
    machine TEXT NOT NULL,
    source TEXT,
    target TEXT NOT NULL,
    event TEXT,
    actor TEXT,
    at DOUBLE NOT NULL,
    reason TEXT,
    request_key TEXT,
    version BIGINT NOT NULL,
    payload TEXT NOT NULL,
    actions TEXT NOT NULL,
    PRIMARY KEY (definition, id, revision, place)
) WITHOUT ROWID;
INSERT INTO "stateward_history" VALUES('parcel','p',0,0,'parcel',NULL,'packed',NULL,NULL,1000.0,NULL,NULL,0,'{}','[]');
INSERT INTO "stateward_history" VALUES('parcel','p',1,0,'parcel','packed','posted','post','shop',1010.0,'paid','k1',1,'{"weight":3}','["notify"]');
CREATE TABLE stateward_instances (
    definition TEXT NOT NULL,
    id TEXT NOT NULL,
    revision BIGINT NOT NULL,
    state TEXT NOT NULL,
    body TEXT NOT NULL,
    wake DOUBLE,
    pending INTEGER NOT NULL,
    PRIMARY KEY (definition, id)
);
INSERT INTO "stateward_instances" VALUES('parcel','p',2,'posted','{"created":1000.0,"machines":{"parcel":{"entered":{"":1000.0,"posted":1010.0},"data":{"weight":3},"spent":[],"memory":{},"version":1,"at":1010.0}},"jobs":1,"outbox":[{"number":1,"machine":"parcel","action":"notify","data":{"weight":3},"request":{"event":"post","by":"shop","payload":{"weight":3},"key":"k1","seen":null,"reason":"paid"},"due":1010.0,"failures":1,"error":"OSError: no mail","parked":false,"lease":null}]}',1010.0,1);
CREATE TABLE stateward_meta (
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (name)
);
INSERT INTO "stateward_meta" VALUES('format','1');
CREATE TABLE stateward_receipts (
    definition TEXT NOT NULL,
    id TEXT NOT NULL,
    request_key TEXT NOT NULL,
    receipt TEXT NOT NULL,
    at DOUBLE NOT NULL,
    PRIMARY KEY (definition, id, request_key)
) WITHOUT ROWID;
INSERT INTO "stateward_receipts" VALUES('parcel','p','k1','{"content":"[\"post\", \"shop\", {\"weight\": 3}]","outcome":"applied","state":["posted"],"states":["posted"],"version":1,"detail":"","replayed":false}',1010.0);
CREATE INDEX stateward_instances_wake ON stateward_instances (definition, wake) WHERE wake IS NOT NULL;
CREATE INDEX stateward_instances_pending ON stateward_instances (definition, pending) WHERE pending > 0;
