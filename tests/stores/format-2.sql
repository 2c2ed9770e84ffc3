-- A store of format 2: what format-1.sql has, and a renamed definition with a backlog of actions.
-- Every later release must open it. Never edit it: a new format gets a file of its own.
CREATE TABLE stateward_backlog (
    definition TEXT NOT NULL,
    id TEXT NOT NULL,
    place BIGINT NOT NULL,
    jobs TEXT NOT NULL,
    PRIMARY KEY (definition, id, place)
);
INSERT INTO "stateward_backlog" VALUES('card','c',0,'{"jobs":[{"number":9,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":9,"optional":true}]}');
INSERT INTO "stateward_backlog" VALUES('card','c',1,'{"jobs":[{"number":10,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":10,"optional":true}]}');
INSERT INTO "stateward_backlog" VALUES('card','c',2,'{"jobs":[{"number":11,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":11,"optional":true}]}');
INSERT INTO "stateward_backlog" VALUES('card','c',3,'{"jobs":[{"number":12,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":12,"optional":true}]}');
INSERT INTO "stateward_backlog" VALUES('card','c',4,'{"jobs":[{"number":13,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":13,"optional":true}]}');
INSERT INTO "stateward_backlog" VALUES('card','c',5,'{"jobs":[{"number":14,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":14,"optional":true}]}');
INSERT INTO "stateward_backlog" VALUES('card','c',6,'{"jobs":[{"number":15,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":15,"optional":true}]}');
INSERT INTO "stateward_backlog" VALUES('card','c',7,'{"jobs":[{"number":16,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":16,"optional":true}]}');
INSERT INTO "stateward_backlog" VALUES('card','c',8,'{"jobs":[{"number":17,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":17,"optional":true}]}');
INSERT INTO "stateward_backlog" VALUES('card','c',9,'{"jobs":[{"number":18,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":18,"optional":true}]}');
INSERT INTO "stateward_backlog" VALUES('card','c',10,'{"jobs":[{"number":19,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":19,"optional":true}]}');
INSERT INTO "stateward_backlog" VALUES('card','c',11,'{"jobs":[{"number":20,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":20,"optional":true}]}');
CREATE TABLE stateward_children (
    definition TEXT NOT NULL,
    id TEXT NOT NULL,
    machine TEXT NOT NULL,
    child TEXT NOT NULL,
    state TEXT NOT NULL,
    body TEXT NOT NULL,
    wake DOUBLE,
    PRIMARY KEY (definition, id, machine, child)
);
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
)
 WITHOUT ROWID

;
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
    incarnation BIGINT DEFAULT 0 NOT NULL,
    reviewed TEXT DEFAULT '',
    PRIMARY KEY (definition, id)
);
INSERT INTO "stateward_instances" VALUES('parcel','p',2,'posted','{"created":1000.0,"machines":{"parcel":{"entered":{"":1000.0,"posted":1010.0},"data":{"weight":3},"spent":[],"memory":{},"version":1,"at":1010.0}},"jobs":1,"outbox":[{"number":1,"machine":"parcel","action":"notify","data":{"weight":3},"request":{"event":"post","by":"shop","payload":{"weight":3},"key":"k1","seen":null,"reason":"paid"},"due":1010.0,"batch":1,"failures":1,"error":"OSError: no mail"}]}',1010.0,1,2569898358515672102,'fab60f0260');
INSERT INTO "stateward_instances" VALUES('card','c',20,'a','{"created":1010.0,"machines":{"letter":{"entered":{"":1010.0,"a":1010.0},"data":{},"spent":[],"memory":{},"version":0,"at":1010.0}},"jobs":20,"outbox":{"front":[{"number":1,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":1,"optional":true},{"number":2,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":2,"optional":true},{"number":3,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":3,"optional":true},{"number":4,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":4,"optional":true},{"number":5,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":5,"optional":true},{"number":6,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":6,"optional":true},{"number":7,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":7,"optional":true},{"number":8,"machine":"letter","action":"stamp","data":{},"request":{"event":"go","by":null,"payload":{},"key":null,"seen":null,"reason":null},"due":1010.0,"batch":8,"optional":true}],"backlog":[0,12,12]}}',1010.0,20,2646435216482497510,NULL);
CREATE TABLE stateward_meta (
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (name)
);
INSERT INTO "stateward_meta" VALUES('format','2');
INSERT INTO "stateward_meta" VALUES('stored as: letter','card');
CREATE TABLE stateward_receipts (
    definition TEXT NOT NULL,
    id TEXT NOT NULL,
    request_key TEXT NOT NULL,
    receipt TEXT NOT NULL,
    at DOUBLE NOT NULL,
    PRIMARY KEY (definition, id, request_key)
)
 WITHOUT ROWID

;
INSERT INTO "stateward_receipts" VALUES('parcel','p','k1','{"content":"[\"post\", \"shop\", {\"weight\": 3}]","outcome":"applied","state":["posted"],"states":["posted"],"version":1,"detail":""}',1010.0);
CREATE INDEX stateward_children_wake ON stateward_children (definition, id, wake) WHERE wake IS NOT NULL;
CREATE INDEX stateward_instances_reviewed ON stateward_instances (definition, reviewed) WHERE reviewed IS NOT NULL;
CREATE INDEX stateward_instances_pending ON stateward_instances (definition, pending) WHERE pending > 0;
CREATE INDEX stateward_instances_state ON stateward_instances (definition, state, id);
CREATE INDEX stateward_instances_wake ON stateward_instances (definition, wake) WHERE wake IS NOT NULL;
