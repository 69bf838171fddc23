BEGIN TRANSACTION;
CREATE TABLE genesis_config (
	id VARCHAR(160) NOT NULL, 
	"key" VARCHAR(64), 
	user_key VARCHAR(32), 
	timestamp BIGINT NOT NULL, 
	json TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "genesis_config" VALUES('',NULL,NULL,0,'{}');
CREATE TABLE genesis_documents (
	id VARCHAR(128) NOT NULL, 
	json TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "genesis_documents" VALUES('c319faf9-7ff2-4c97-89f3-082b2b6593a3','{"id":"c319faf9-7ff2-4c97-89f3-082b2b6593a3","timestamp":1798915277771,"prompt":"Hello","vars":{},"currentConfig":null,"context":{"conversationId":null,"userId":"u2","sessionId":null},"generatedConfig":"Hello","selfCorrection":{"enabled":true,"attempts":1,"history":[{"attemptNumber":1,"reply":"Hello","generatedConfig":null,"validationResult":{"success":true,"errors":[],"warnings":[],"report":""},"correctionPrompt":null,"success":true,"tokens":null,"cost":null,"duration":0,"recordingId":"9e7c00263dd84a48","replayed":false,"retrieved":null}],"finalSuccess":true,"totalTokens":null,"totalCost":null,"totalTime":0},"autoEval":{"correctness":null,"intentMatch":null,"quality":null},"assertions":[],"judgeCalls":[],"answeredLabel":null,"passed":true,"failures":[],"error":null,"source":"production","runId":null,"caseId":null,"samplesOfCase":1,"model":"main","variant":null,"category":null,"tags":[],"history":[],"messages":[{"role":"user","content":"Hello"}],"setup":"served@b414f43753166a37","requestKey":"539a764d6f373b8afbb2b9c0727664b6","ruleIds":[],"userAction":"accept","finalConfig":null,"userFeedback":null,"reviewDuration":null,"events":[],"humanEval":[]}');
INSERT INTO "genesis_documents" VALUES('8aae85ea-5367-4636-ba72-c1ae33d791c6','{"id":"8aae85ea-5367-4636-ba72-c1ae33d791c6","timestamp":1798915278965,"prompt":"Hello again","vars":{},"currentConfig":null,"context":{"conversationId":null,"userId":null,"sessionId":null},"generatedConfig":"Hello again","selfCorrection":{"enabled":true,"attempts":1,"history":[{"attemptNumber":1,"reply":"Hello again","generatedConfig":null,"validationResult":{"success":true,"errors":[],"warnings":[],"report":""},"correctionPrompt":null,"success":true,"tokens":null,"cost":null,"duration":0,"recordingId":"74a76509143c31e9","replayed":false,"retrieved":null}],"finalSuccess":true,"totalTokens":null,"totalCost":null,"totalTime":0},"autoEval":{"correctness":null,"intentMatch":null,"quality":null},"assertions":[],"judgeCalls":[],"answeredLabel":null,"passed":true,"failures":[],"error":null,"source":"production","runId":null,"caseId":null,"samplesOfCase":1,"model":"spare","variant":null,"category":null,"tags":[],"history":[],"messages":[{"role":"user","content":"Hello again"}],"setup":"served@b414f43753166a37","requestKey":"b95e580053afc10265042c357bd0b6e6","ruleIds":["7a57ae8ddeaf6e58"],"userAction":null,"finalConfig":null,"userFeedback":null,"reviewDuration":null,"events":[],"humanEval":[]}');
CREATE TABLE genesis_log (
	id VARCHAR(160) NOT NULL, 
	"key" VARCHAR(64), 
	user_key VARCHAR(32), 
	timestamp BIGINT NOT NULL, 
	json TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "genesis_log" VALUES('18f707ea02f989f4309d03cd',NULL,NULL,1798915277811,'{"id":"18f707ea02f989f4309d03cd","timestamp":1798915277811,"key":null,"userId":null,"step":"proposed","subject":"7a57ae8ddeaf6e58","detail":"Try spare first","text":null}');
INSERT INTO "genesis_log" VALUES('18f707ea29ddbafd28d35b22',NULL,NULL,1798915278463,'{"id":"18f707ea29ddbafd28d35b22","timestamp":1798915278463,"key":null,"userId":null,"step":"approved","subject":"7a57ae8ddeaf6e58","detail":"","text":null}');
CREATE TABLE genesis_proposals (
	id VARCHAR(160) NOT NULL, 
	"key" VARCHAR(64), 
	user_key VARCHAR(32), 
	timestamp BIGINT NOT NULL, 
	json TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "genesis_proposals" VALUES('7a57ae8ddeaf6e58',NULL,NULL,1798915277811,'{"proposalType":"routing_preference_patch","summary":"Try spare first","appliesTo":"8af9f17d5d3ebfed","payload":{"model":"spare","inPlaceOf":"1bf0124e79d6cbaf"},"id":"7a57ae8ddeaf6e58","timestamp":1798915277811,"key":null,"userId":null,"status":"approved","evidence":{"signals":{"model_correction":3},"evalIds":[],"against":{},"againstEvalIds":[]},"gate":null,"gatePassed":null,"lacksSuite":false,"gateStartedAt":null,"reason":null}');
INSERT INTO "genesis_proposals" VALUES('4c519cace831f164',NULL,NULL,1798915277807,'{"proposalType":"memory_patch","summary":"A proposal whose text was deleted with its user","appliesTo":null,"payload":{},"id":"4c519cace831f164","timestamp":1798915277807,"key":null,"userId":null,"status":"rejected","evidence":{},"gate":null,"gatePassed":null,"lacksSuite":false,"gateStartedAt":null,"reason":null}');
CREATE TABLE genesis_records (
	id VARCHAR(128) NOT NULL, 
	source VARCHAR(10) NOT NULL, 
	timestamp BIGINT NOT NULL, 
	user_key VARCHAR(32), 
	action VARCHAR(6), 
	score DOUBLE, 
	valid BOOLEAN, 
	annotated BOOLEAN NOT NULL, 
	errored BOOLEAN NOT NULL, 
	variant TEXT, 
	cluster VARCHAR(16), 
	grouping TEXT, 
	shape BIGINT NOT NULL, 
	timed_weight DOUBLE NOT NULL, 
	tokens DOUBLE, 
	cost DOUBLE, 
	time DOUBLE, 
	extra_tokens DOUBLE, 
	extra_cost DOUBLE, 
	extra_time DOUBLE, setup TEXT, experiment VARCHAR(16), by_fallback BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "genesis_records" VALUES('c319faf9-7ff2-4c97-89f3-082b2b6593a3','production',1798915277771,'4a8acfc71441e0695ffcf5b359e2eaa1','accept',NULL,NULL,0,0,NULL,NULL,NULL,647073863331948626,1.0,NULL,NULL,0.0,NULL,NULL,0.0,'served@b414f43753166a37',NULL,0);
INSERT INTO "genesis_records" VALUES('8aae85ea-5367-4636-ba72-c1ae33d791c6','production',1798915278965,NULL,NULL,NULL,NULL,0,0,NULL,NULL,NULL,647073863331948626,1.0,NULL,NULL,0.0,NULL,NULL,0.0,'served@b414f43753166a37',NULL,0);
CREATE TABLE genesis_rules (
	id VARCHAR(160) NOT NULL, 
	"key" VARCHAR(64), 
	user_key VARCHAR(32), 
	timestamp BIGINT NOT NULL, 
	json TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "genesis_rules" VALUES('7a57ae8ddeaf6e58','8af9f17d5d3ebfed',NULL,1798915278462,'{"proposalType":"routing_preference_patch","summary":"Try spare first","appliesTo":"8af9f17d5d3ebfed","payload":{"model":"spare","inPlaceOf":"1bf0124e79d6cbaf"},"id":"7a57ae8ddeaf6e58","timestamp":1798915278462,"key":"8af9f17d5d3ebfed","userId":null,"status":"active","reason":null,"endedAt":null}');
CREATE TABLE genesis_runs (
	id VARCHAR(128) NOT NULL, 
	timestamp BIGINT NOT NULL, 
	json TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE genesis_shapes (
	id BIGINT NOT NULL, 
	json TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "genesis_shapes" VALUES(647073863331948626,'[[{"passRate": 1, "averageAttempts": 1}, [], {}, []], false, 1]');
INSERT INTO "genesis_shapes" VALUES(771185181361128820,'[null, false, 1]');
CREATE TABLE genesis_signals (
	id VARCHAR(160) NOT NULL, 
	"key" VARCHAR(64), 
	user_key VARCHAR(32), 
	timestamp BIGINT NOT NULL, 
	json TEXT NOT NULL, kind VARCHAR(32), eval_id VARCHAR(128), 
	PRIMARY KEY (id)
);
INSERT INTO "genesis_signals" VALUES('18f707ea02593057d8844d85','7a57ae8ddeaf6e58',NULL,1798915277800,'{"id":"18f707ea02593057d8844d85","timestamp":1798915277800,"key":"7a57ae8ddeaf6e58","userId":null,"kind":"model_correction","evalId":null,"change":{"proposalType":"routing_preference_patch","summary":"Try spare first","appliesTo":"8af9f17d5d3ebfed","payload":{"model":"spare","inPlaceOf":"1bf0124e79d6cbaf"}},"detail":""}','model_correction',NULL);
INSERT INTO "genesis_signals" VALUES('18f707ea028397771744911c','7a57ae8ddeaf6e58',NULL,1798915277803,'{"id":"18f707ea028397771744911c","timestamp":1798915277803,"key":"7a57ae8ddeaf6e58","userId":null,"kind":"model_correction","evalId":null,"change":{"proposalType":"routing_preference_patch","summary":"Try spare first","appliesTo":"8af9f17d5d3ebfed","payload":{"model":"spare","inPlaceOf":"1bf0124e79d6cbaf"}},"detail":""}','model_correction',NULL);
INSERT INTO "genesis_signals" VALUES('18f707ea02e37b40be90fe33','7a57ae8ddeaf6e58',NULL,1798915277810,'{"id":"18f707ea02e37b40be90fe33","timestamp":1798915277810,"key":"7a57ae8ddeaf6e58","userId":null,"kind":"model_correction","evalId":null,"change":{"proposalType":"routing_preference_patch","summary":"Try spare first","appliesTo":"8af9f17d5d3ebfed","payload":{"model":"spare","inPlaceOf":"1bf0124e79d6cbaf"}},"detail":""}','model_correction',NULL);
INSERT INTO "genesis_signals" VALUES('18f707ea030206bb032bc45e',NULL,'4a8acfc71441e0695ffcf5b359e2eaa1',1798915277771,'{"id":"18f707ea030206bb032bc45e","timestamp":1798915277771,"key":null,"userId":"u2","kind":"fast_path_miss","evalId":"c319faf9-7ff2-4c97-89f3-082b2b6593a3","change":null,"detail":""}',NULL,NULL);
INSERT INTO "genesis_signals" VALUES('c90d1974441ad142:c319faf9-7ff2-4c97-89f3-082b2b6593a3','c90d1974441ad142','4a8acfc71441e0695ffcf5b359e2eaa1',1798915277771,'{"id":"c90d1974441ad142:c319faf9-7ff2-4c97-89f3-082b2b6593a3","timestamp":1798915277771,"key":"c90d1974441ad142","userId":"u2","kind":"accepted_answer","evalId":"c319faf9-7ff2-4c97-89f3-082b2b6593a3","change":{"proposalType":"fast_path_rule","summary":"Answer \"Hello\" with no model call","appliesTo":"539a764d6f373b8afbb2b9c0727664b6","payload":{"answer":"Hello","setup":"served@b414f43753166a37","underRules":[]}},"detail":""}','accepted_answer','c319faf9-7ff2-4c97-89f3-082b2b6593a3');
INSERT INTO "genesis_signals" VALUES('18f707ea489a500a9a6e6021',NULL,NULL,1798915278965,'{"id":"18f707ea489a500a9a6e6021","timestamp":1798915278965,"key":null,"userId":null,"kind":"fast_path_miss","evalId":"8aae85ea-5367-4636-ba72-c1ae33d791c6","change":null,"detail":""}',NULL,NULL);
CREATE TABLE genesis_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT genesis_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "genesis_version" VALUES('0003');
CREATE INDEX genesis_records_by_time ON genesis_records (source, timestamp, id, action, score, valid, annotated);
CREATE INDEX ix_genesis_signals_timestamp ON genesis_signals (timestamp);
CREATE INDEX ix_genesis_signals_key ON genesis_signals ("key");
CREATE INDEX ix_genesis_proposals_key ON genesis_proposals ("key");
CREATE INDEX ix_genesis_proposals_timestamp ON genesis_proposals (timestamp);
CREATE INDEX ix_genesis_rules_timestamp ON genesis_rules (timestamp);
CREATE INDEX ix_genesis_rules_key ON genesis_rules ("key");
CREATE INDEX ix_genesis_log_timestamp ON genesis_log (timestamp);
CREATE INDEX ix_genesis_log_key ON genesis_log ("key");
CREATE INDEX ix_genesis_config_key ON genesis_config ("key");
CREATE INDEX ix_genesis_config_timestamp ON genesis_config (timestamp);
CREATE INDEX ix_genesis_signals_eval_id ON genesis_signals (eval_id);
CREATE INDEX genesis_signals_by_key_and_time ON genesis_signals ("key", timestamp);
COMMIT;
