-- Written by the release that this folder is named after; see fill() in release_store.py.
-- Every later release must carry on from it. Never edit it.
CREATE TABLE stateward_history (
    definition text NOT NULL,
    id text NOT NULL,
    revision bigint NOT NULL,
    place integer NOT NULL,
    machine text NOT NULL,
    source text,
    target text NOT NULL,
    event text,
    actor text,
    at double precision NOT NULL,
    reason text,
    request_key text,
    version bigint NOT NULL,
    payload text NOT NULL,
    actions text NOT NULL
);
CREATE TABLE stateward_instances (
    definition text NOT NULL,
    id text NOT NULL,
    revision bigint NOT NULL,
    state text NOT NULL,
    body text NOT NULL,
    wake double precision,
    pending integer NOT NULL
);
CREATE TABLE stateward_meta (
    name text NOT NULL,
    value text NOT NULL
);
CREATE TABLE stateward_receipts (
    definition text NOT NULL,
    id text NOT NULL,
    request_key text NOT NULL,
    receipt text NOT NULL,
    at double precision NOT NULL
);
INSERT INTO stateward_history VALUES ('loan', 'reminded', 0, 0, 'loan', NULL, 'details', NULL, NULL, 4000000000, NULL, NULL, 0, '{}', '[]');
INSERT INTO stateward_history VALUES ('loan', 'suspended', 0, 0, 'loan', NULL, 'details', NULL, NULL, 4000000000, NULL, NULL, 0, '{}', '[]');
INSERT INTO stateward_history VALUES ('loan', 'suspended', 1, 0, 'loan', 'details', 'passport', 'next', NULL, 4000000000, NULL, NULL, 1, '{}', '[]');
INSERT INTO stateward_history VALUES ('loan', 'suspended', 2, 0, 'loan', 'passport', 'payslip', 'next', NULL, 4000000000, NULL, NULL, 2, '{}', '[]');
INSERT INTO stateward_history VALUES ('loan', 'suspended', 3, 0, 'loan', 'payslip', 'suspended', 'suspend', NULL, 4000000000, NULL, NULL, 3, '{}', '[]');
INSERT INTO stateward_history VALUES ('loan', 'reviewed', 0, 0, 'loan', NULL, 'details', NULL, NULL, 4000000000, NULL, NULL, 0, '{}', '[]');
INSERT INTO stateward_history VALUES ('loan', 'reviewed', 1, 0, 'loan', 'details', 'in_review', 'submit', 'client', 4000000000, NULL, 'S-1', 1, '{"amount":500}', '["score","review"]');
INSERT INTO stateward_history VALUES ('loan', 'parked', 0, 0, 'loan', NULL, 'details', NULL, NULL, 4000000000, NULL, NULL, 0, '{}', '[]');
INSERT INTO stateward_history VALUES ('loan', 'parked', 1, 0, 'loan', 'details', 'in_review', 'submit', 'client', 4000000000, NULL, 'S-1', 1, '{"amount":500}', '["score","review"]');
INSERT INTO stateward_history VALUES ('loan', 'parked', 7, 0, 'loan', 'in_review', 'money,papers', 'approve', 'officer', 4000000000, NULL, 'loan:parked:2:review', 2, '{}', '["pay_out","notify"]');
INSERT INTO stateward_history VALUES ('loan', 'reminded', 1, 0, 'loan', 'details', 'details', 'after 1h', 'clock', 4000003600, NULL, NULL, 0, '{}', '["remind"]');
INSERT INTO stateward_history VALUES ('loan', 'pending', 0, 0, 'loan', NULL, 'details', NULL, NULL, 4000003600, NULL, NULL, 0, '{}', '[]');
INSERT INTO stateward_history VALUES ('loan', 'pending', 1, 0, 'loan', 'details', 'in_review', 'submit', 'client', 4000003600, NULL, 'S-1', 1, '{"amount":500}', '["score","review"]');
INSERT INTO stateward_history VALUES ('loan', 'pending', 7, 0, 'loan', 'in_review', 'money,papers', 'approve', 'officer', 4000003600, NULL, 'loan:pending:2:review', 2, '{}', '["pay_out","notify"]');
INSERT INTO stateward_history VALUES ('shop', 'order-1', 0, 0, 'order', NULL, 'order.new', NULL, NULL, 4000003600, NULL, NULL, 0, '{}', '[]');
INSERT INTO stateward_history VALUES ('shop', 'order-1', 0, 1, 'bank', NULL, 'bank.idle', NULL, NULL, 4000003600, NULL, NULL, 0, '{}', '[]');
INSERT INTO stateward_history VALUES ('shop', 'order-1', 1, 0, 'order', 'order.new', 'order.waiting', 'order.place', NULL, 4000003600, 'wanted', 'P-1', 1, '{}', '[]');
INSERT INTO stateward_history VALUES ('shop', 'order-1', 1, 1, 'bank', 'bank.idle', 'bank.charging', 'bank.charge', 'order', 4000003600, NULL, NULL, 1, '{"amount":40}', '[]');
INSERT INTO stateward_history VALUES ('article', 'a-1', 0, 0, 'workflow_run', NULL, 'pending', NULL, NULL, 4000003600, NULL, NULL, 0, '{}', '[]');
INSERT INTO stateward_history VALUES ('article', 'a-1', 0, 1, 'workflow_run', 'pending', 'in_progress', 'initial_start', NULL, 4000003600, NULL, NULL, 1, '{}', '["advance"]');
INSERT INTO stateward_history VALUES ('article/draft', 'a-1', 0, 0, 'workflow_step', NULL, 'pending', NULL, NULL, 4000003600, NULL, NULL, 0, '{}', '[]');
INSERT INTO stateward_history VALUES ('article/draft', 'a-1', 1, 0, 'workflow_step', 'pending', 'in_progress', 'initial_start', NULL, 4000003600, NULL, 'turn 1', 1, '{}', '["perform"]');
INSERT INTO stateward_history VALUES ('article/draft', 'a-1', 3, 0, 'workflow_step', 'in_progress', 'in_progress', 'save', NULL, 4000003600, NULL, NULL, 1, '{"items":[[0,"old draft",[]],[1,"old draft",[]]]}', '[]');
INSERT INTO stateward_history VALUES ('article/draft', 'a-1', 4, 0, 'workflow_step', 'in_progress', 'completed', 'complete', 'draft', 4000003600, NULL, 'article/draft:a-1:1:perform', 2, '{}', '["report"]');
INSERT INTO stateward_history VALUES ('article', 'a-1', 3, 0, 'workflow_run', 'in_progress', 'in_progress', 'step_ended', NULL, 4000003600, NULL, '4768fff6227b6ded929694bafc8ff924', 1, '{"step":"draft","state":"completed"}', '["advance"]');
INSERT INTO stateward_history VALUES ('article', 'a-1', 5, 0, 'workflow_run', 'in_progress', 'in_progress', 'skip', 'workflow_run', 4000003600, NULL, 'article:a-1:2:advance', 1, '{"step":"hurry"}', '["advance"]');
INSERT INTO stateward_history VALUES ('article/spell', 'a-1', 0, 0, 'workflow_step', NULL, 'pending', NULL, NULL, 4000003600, NULL, NULL, 0, '{}', '[]');
INSERT INTO stateward_history VALUES ('article/link', 'a-1', 0, 0, 'workflow_step', NULL, 'pending', NULL, NULL, 4000003600, NULL, NULL, 0, '{}', '[]');
INSERT INTO stateward_history VALUES ('article/review', 'a-1', 0, 0, 'workflow_step', NULL, 'pending', NULL, NULL, 4000003600, NULL, NULL, 0, '{}', '[]');
INSERT INTO stateward_history VALUES ('article/spell', 'a-1', 1, 0, 'workflow_step', 'pending', 'in_progress', 'initial_start', NULL, 4000003600, NULL, 'turn 1', 1, '{}', '["perform"]');
INSERT INTO stateward_history VALUES ('article/link', 'a-1', 1, 0, 'workflow_step', 'pending', 'in_progress', 'initial_start', NULL, 4000003600, NULL, 'turn 1', 1, '{}', '["perform"]');
INSERT INTO stateward_history VALUES ('article/review', 'a-1', 1, 0, 'workflow_step', 'pending', 'in_progress', 'initial_start', NULL, 4000003600, NULL, 'turn 1', 1, '{}', '["perform"]');
INSERT INTO stateward_history VALUES ('article/spell', 'a-1', 3, 0, 'workflow_step', 'in_progress', 'completed', 'complete', 'spell', 4000003600, NULL, 'article/spell:a-1:1:perform', 2, '{}', '["report"]');
INSERT INTO stateward_history VALUES ('article', 'a-1', 7, 0, 'workflow_run', 'in_progress', 'in_progress', 'step_ended', NULL, 4000003600, NULL, 'a6d17bd30fa3b3a726421d5195743351', 1, '{"step":"spell","state":"completed"}', '["advance"]');
INSERT INTO stateward_history VALUES ('article/link/breaker', '2/30.0', 0, 0, 'circuit_breaker', NULL, 'closed', NULL, NULL, 4000003600, NULL, NULL, 0, '{}', '[]');
INSERT INTO stateward_history VALUES ('article/link/breaker', '2/30.0', 1, 0, 'circuit_breaker', 'closed', 'closed', 'failure', NULL, 4000003600, NULL, NULL, 0, '{}', '[]');
INSERT INTO stateward_instances VALUES ('loan', 'suspended', 3, 'suspended', '{"created":4000000000.0,"machines":{"loan":{"entered":{"":4000000000.0,"suspended":4000000000.0},"data":{"amount":0},"spent":[],"memory":{"editing.same_section":["editing.documents"],"editing.same_page":["editing.documents.payslip"]},"version":3,"at":4000000000.0}},"jobs":0,"outbox":[]}', NULL, 0);
INSERT INTO stateward_instances VALUES ('loan', 'reviewed', 5, 'in_review', '{"created":4000000000.0,"machines":{"loan":{"entered":{"":4000000000.0,"in_review":4000000000.0},"data":{"amount":500},"spent":[],"memory":{"editing.same_section":["editing.details"],"editing.same_page":["editing.details"]},"version":1,"at":4000000000.0}},"jobs":2,"outbox":[],"tasks":[{"job":{"number":2,"machine":"loan","action":"review","data":{"amount":500},"request":{"event":"submit","by":"client","payload":{"amount":500},"key":"S-1","seen":null,"reason":null},"due":0.0,"failures":0,"error":null,"parked":false,"lease":null,"batch":1,"stage":"","answer":null},"worker":"officer","opened":4000000000.0,"deadline":4000172800.0,"then":[]}],"results":{"score":{"risk":"low"}}}', 4000172800, 1);
INSERT INTO stateward_instances VALUES ('loan', 'parked', 10, 'money,papers', '{"created":4000000000.0,"machines":{"loan":{"entered":{"":4000000000.0,"paying":4000000000.0,"paying.money":4000000000.0,"paying.papers":4000000000.0},"data":{"amount":500},"spent":[],"memory":{"editing.same_section":["editing.details"],"editing.same_page":["editing.details"]},"version":2,"at":4000000000.0}},"jobs":4,"outbox":[{"number":3,"machine":"loan","action":"pay_out","data":{"amount":500},"request":{"event":"approve","by":"officer","payload":{},"key":"loan:parked:2:review","seen":1,"reason":null},"due":4000003620.0,"failures":2,"error":"ConnectionError: no bank","parked":true,"lease":null,"batch":3,"stage":"","answer":null},{"number":4,"machine":"loan","action":"notify","data":{"amount":500},"request":{"event":"approve","by":"officer","payload":{},"key":"loan:parked:2:review","seen":1,"reason":null},"due":4000000000.0,"failures":0,"error":null,"parked":false,"lease":null,"batch":3,"stage":"","answer":null}],"results":{"score":{"risk":"low"},"review":"sound"}}', NULL, 2);
INSERT INTO stateward_instances VALUES ('loan', 'reminded', 2, 'details', '{"created":4000000000.0,"machines":{"loan":{"entered":{"":4000000000.0,"editing":4000000000.0,"editing.details":4000000000.0},"data":{"amount":0},"spent":[["editing",3600.0]],"memory":{},"version":0,"at":4000003600.0}},"jobs":1,"outbox":[]}', 4000086400, 0);
INSERT INTO stateward_instances VALUES ('loan', 'pending', 8, 'money,papers', '{"created":4000003600.0,"machines":{"loan":{"entered":{"":4000003600.0,"paying":4000003600.0,"paying.money":4000003600.0,"paying.papers":4000003600.0},"data":{"amount":500},"spent":[],"memory":{"editing.same_section":["editing.details"],"editing.same_page":["editing.details"]},"version":2,"at":4000003600.0}},"jobs":4,"outbox":[{"number":3,"machine":"loan","action":"pay_out","data":{"amount":500},"request":{"event":"approve","by":"officer","payload":{},"key":"loan:pending:2:review","seen":1,"reason":null},"due":4000003610.0,"failures":1,"error":"ConnectionError: no bank","parked":false,"lease":null,"batch":3,"stage":"","answer":null},{"number":4,"machine":"loan","action":"notify","data":{"amount":500},"request":{"event":"approve","by":"officer","payload":{},"key":"loan:pending:2:review","seen":1,"reason":null},"due":4000003600.0,"failures":0,"error":null,"parked":false,"lease":null,"batch":3,"stage":"","answer":null}],"results":{"score":{"risk":"low"},"review":"sound"}}', 4000003610, 2);
INSERT INTO stateward_instances VALUES ('shop', 'order-1', 1, 'bank.charging,order.waiting', '{"created":4000003600.0,"machines":{"order":{"entered":{"":4000003600.0,"waiting":4000003600.0},"data":{},"spent":[],"memory":{},"version":1,"at":4000003600.0},"bank":{"entered":{"":4000003600.0,"charging":4000003600.0},"data":{"owed":40},"spent":[],"memory":{},"version":1,"at":4000003600.0}},"jobs":0,"outbox":[]}', NULL, 0);
INSERT INTO stateward_instances VALUES ('article/draft', 'a-1', 5, 'completed', '{"created":4000003600.0,"machines":{"workflow_step":{"entered":{"":4000003600.0,"completed":4000003600.0},"data":{"given":{"topics":["cats","dogs"],"urgent":false}},"spent":[],"memory":{},"version":2,"at":4000003600.0}},"jobs":2,"outbox":[],"results":{"perform":"old join"}}', NULL, 0);
INSERT INTO stateward_instances VALUES ('article/link', 'a-1', 3, 'in_progress', '{"created":4000003600.0,"machines":{"workflow_step":{"entered":{"":4000003600.0,"in_progress":4000003600.0},"data":{"given":{"topics":["cats","dogs"],"urgent":false,"text":"old join"}},"spent":[],"memory":{},"version":1,"at":4000003600.0}},"jobs":1,"outbox":[{"number":1,"machine":"workflow_step","action":"perform","data":{"given":{"topics":["cats","dogs"],"urgent":false,"text":"old join"}},"request":{"event":"initial_start","by":null,"payload":{},"key":"turn 1","seen":null,"reason":null},"due":4000003610.0,"failures":1,"error":"ConnectionError: no web","parked":false,"lease":null,"batch":1,"stage":"","answer":null}]}', 4000003610, 1);
INSERT INTO stateward_instances VALUES ('article/spell', 'a-1', 4, 'completed', '{"created":4000003600.0,"machines":{"workflow_step":{"entered":{"":4000003600.0,"completed":4000003600.0},"data":{"given":{"topics":["cats","dogs"],"urgent":false,"text":"old join"}},"spent":[],"memory":{},"version":2,"at":4000003600.0}},"jobs":2,"outbox":[],"results":{"perform":"old spell"}}', NULL, 0);
INSERT INTO stateward_instances VALUES ('article', 'a-1', 9, 'in_progress', '{"created":4000003600.0,"machines":{"workflow_run":{"entered":{"":4000003600.0,"in_progress":4000003600.0},"data":{"inputs":{"topics":["cats","dogs"],"urgent":false},"undoing":false},"spent":[],"memory":{},"version":1,"at":4000003600.0}},"jobs":4,"outbox":[]}', NULL, 0);
INSERT INTO stateward_instances VALUES ('article/link/breaker', '2/30.0', 1, 'closed', '{"created":4000003600.0,"machines":{"circuit_breaker":{"entered":{"":4000003600.0,"closed":4000003600.0},"data":{"left":1,"trying":false},"spent":[],"memory":{},"version":0,"at":4000003600.0}},"jobs":0,"outbox":[]}', NULL, 0);
INSERT INTO stateward_instances VALUES ('article/review', 'a-1', 4, 'in_progress', '{"created":4000003600.0,"machines":{"workflow_step":{"entered":{"":4000003600.0,"in_progress":4000003600.0},"data":{"given":{"topics":["cats","dogs"],"urgent":false,"text":"old join"}},"spent":[],"memory":{},"version":1,"at":4000003600.0}},"jobs":1,"outbox":[],"tasks":[{"job":{"number":1,"machine":"workflow_step","action":"perform","data":{"given":{"topics":["cats","dogs"],"urgent":false,"text":"old join"}},"request":{"event":"initial_start","by":null,"payload":{},"key":"turn 1","seen":null,"reason":null},"due":0.0,"failures":0,"error":null,"parked":false,"lease":null,"batch":1,"stage":"","answer":null},"worker":"editor","opened":4000003600.0,"deadline":4000262800.0,"then":[]}]}', 4000262800, 1);
INSERT INTO stateward_meta VALUES ('format', '1');
INSERT INTO stateward_receipts VALUES ('loan', 'reviewed', 'S-1', '{"content":"[\"submit\", \"client\", {\"amount\": 500}]","outcome":"applied","state":["in_review"],"states":["in_review"],"version":1,"detail":"","replayed":false}', 4000000000);
INSERT INTO stateward_receipts VALUES ('loan', 'reviewed', 'B-1', '{"content":"[\"settled\", \"bank\", {}]","outcome":"refused","state":["in_review"],"states":["in_review"],"version":1,"detail":"`settled` is not expected in in_review","replayed":false}', 4000000000);
INSERT INTO stateward_receipts VALUES ('loan', 'parked', 'S-1', '{"content":"[\"submit\", \"client\", {\"amount\": 500}]","outcome":"applied","state":["in_review"],"states":["in_review"],"version":1,"detail":"","replayed":false}', 4000000000);
INSERT INTO stateward_receipts VALUES ('loan', 'pending', 'S-1', '{"content":"[\"submit\", \"client\", {\"amount\": 500}]","outcome":"applied","state":["in_review"],"states":["in_review"],"version":1,"detail":"","replayed":false}', 4000003600);
INSERT INTO stateward_receipts VALUES ('shop', 'order-1', 'P-1', '{"content":"[\"order.place\", null, {}]","outcome":"applied","state":["bank.charging","order.waiting"],"states":["bank.charging","order.waiting"],"version":1,"detail":"","replayed":false}', 4000003600);
INSERT INTO stateward_receipts VALUES ('article/draft', 'a-1', 'turn 1', '{"content":"[\"initial_start\", null, {}]","outcome":"applied","state":["in_progress"],"states":["in_progress"],"version":1,"detail":"","replayed":false}', 4000003600);
INSERT INTO stateward_receipts VALUES ('article', 'a-1', '4768fff6227b6ded929694bafc8ff924', '{"content":"[\"step_ended\", null, {\"state\": \"completed\", \"step\": \"draft\"}]","outcome":"applied","state":["in_progress"],"states":["in_progress"],"version":1,"detail":"","replayed":false}', 4000003600);
INSERT INTO stateward_receipts VALUES ('article/spell', 'a-1', 'turn 1', '{"content":"[\"initial_start\", null, {}]","outcome":"applied","state":["in_progress"],"states":["in_progress"],"version":1,"detail":"","replayed":false}', 4000003600);
INSERT INTO stateward_receipts VALUES ('article/link', 'a-1', 'turn 1', '{"content":"[\"initial_start\", null, {}]","outcome":"applied","state":["in_progress"],"states":["in_progress"],"version":1,"detail":"","replayed":false}', 4000003600);
INSERT INTO stateward_receipts VALUES ('article/review', 'a-1', 'turn 1', '{"content":"[\"initial_start\", null, {}]","outcome":"applied","state":["in_progress"],"states":["in_progress"],"version":1,"detail":"","replayed":false}', 4000003600);
INSERT INTO stateward_receipts VALUES ('article', 'a-1', 'a6d17bd30fa3b3a726421d5195743351', '{"content":"[\"step_ended\", null, {\"state\": \"completed\", \"step\": \"spell\"}]","outcome":"applied","state":["in_progress"],"states":["in_progress"],"version":1,"detail":"","replayed":false}', 4000003600);
ALTER TABLE ONLY stateward_history
    ADD CONSTRAINT stateward_history_pkey PRIMARY KEY (definition, id, revision, place);
ALTER TABLE ONLY stateward_instances
    ADD CONSTRAINT stateward_instances_pkey PRIMARY KEY (definition, id);
ALTER TABLE ONLY stateward_meta
    ADD CONSTRAINT stateward_meta_pkey PRIMARY KEY (name);
ALTER TABLE ONLY stateward_receipts
    ADD CONSTRAINT stateward_receipts_pkey PRIMARY KEY (definition, id, request_key);
CREATE INDEX stateward_instances_pending ON stateward_instances USING btree (definition, pending) WHERE (pending > 0);
CREATE INDEX stateward_instances_wake ON stateward_instances USING btree (definition, wake) WHERE (wake IS NOT NULL);
