-- A database as the release c7bece7 wrote it, dumped.
BEGIN TRANSACTION;
CREATE TABLE twintrack_agents (
	id VARCHAR(36) NOT NULL, 
	space_id VARCHAR(36) NOT NULL, 
	position INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	description TEXT NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT twintrack_agents_space FOREIGN KEY(space_id) REFERENCES twintrack_spaces (id) ON DELETE CASCADE, 
	CONSTRAINT twintrack_agents_position UNIQUE (space_id, position)
);
INSERT INTO "twintrack_agents" VALUES('5c5852fd-3461-4086-9b4e-8be66dc812ee','2c945bfa-5582-4fc1-b397-ecee50124201',0,'Guide','Sights');
INSERT INTO "twintrack_agents" VALUES('ac6cbe94-2dea-4014-b040-a3bea6bb8034','2c945bfa-5582-4fc1-b397-ecee50124201',1,'Clerk','');
CREATE TABLE twintrack_alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT twintrack_alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "twintrack_alembic_version" VALUES('0001');
CREATE TABLE twintrack_calls (
	id INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	task TEXT NOT NULL, 
	model TEXT NOT NULL, 
	track TEXT NOT NULL, 
	reason TEXT, 
	repairs JSON NOT NULL, 
	attempts INTEGER NOT NULL, 
	input_tokens INTEGER NOT NULL, 
	output_tokens INTEGER NOT NULL, 
	ms INTEGER NOT NULL, 
	message TEXT, 
	reply TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "twintrack_calls" VALUES(1,'2026-12-26 09:46:55.251627','title','m','recovered',NULL,'["assignment", "quotes"]',1,11,7,156,'<conversation>
user: Lisbon?
</conversation>','title=''Lisbon Trip''');
INSERT INTO "twintrack_calls" VALUES(2,'2026-12-26 09:46:55.262313','title','m','fallback','empty','[]',2,22,14,8,'<conversation>
user: Lisbon?
</conversation>','');
CREATE TABLE twintrack_owners (
	owner TEXT NOT NULL, 
	revision VARCHAR(36) NOT NULL, 
	PRIMARY KEY (owner)
);
INSERT INTO "twintrack_owners" VALUES('default','8997a429-df72-41f3-ad83-3dc196b96f6f');
INSERT INTO "twintrack_owners" VALUES('ann','2e95f90f-59fc-4340-838e-e080ace65471');
CREATE TABLE twintrack_spaces (
	id VARCHAR(36) NOT NULL, 
	owner TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	label TEXT NOT NULL, 
	label_key VARCHAR(64) NOT NULL, 
	description TEXT NOT NULL, 
	emoji TEXT NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT twintrack_spaces_label UNIQUE (owner, label_key)
);
INSERT INTO "twintrack_spaces" VALUES('2c945bfa-5582-4fc1-b397-ecee50124201','default',1,'Travel','0209442e115ad7bc79fd281d91423a86b619e3c711fe574b7cc198d2e3c461c4','Trips','🚋');
INSERT INTO "twintrack_spaces" VALUES('162e8a41-169a-4c77-967d-8d54c9e6bfad','ann',1,'学习','2118cbc109880ac8bda93335c53f6e8e1d732152de6aa65c09f3bda104219178','','');
COMMIT;
