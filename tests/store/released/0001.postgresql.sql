-- A database as the release c7bece7 wrote it, dumped.
CREATE TABLE public.twintrack_agents (
    id character varying(36) NOT NULL,
    space_id character varying(36) NOT NULL,
    "position" integer NOT NULL,
    name text NOT NULL,
    description text NOT NULL
);
CREATE TABLE public.twintrack_alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.twintrack_calls (
    id bigint NOT NULL,
    at timestamp without time zone NOT NULL,
    task text NOT NULL,
    model text NOT NULL,
    track text NOT NULL,
    reason text,
    repairs json NOT NULL,
    attempts integer NOT NULL,
    input_tokens integer NOT NULL,
    output_tokens integer NOT NULL,
    ms integer NOT NULL,
    message text,
    reply text
);
CREATE SEQUENCE public.twintrack_calls_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.twintrack_calls_id_seq OWNED BY public.twintrack_calls.id;
CREATE TABLE public.twintrack_owners (
    owner text NOT NULL,
    revision character varying(36) NOT NULL
);
CREATE TABLE public.twintrack_spaces (
    id character varying(36) NOT NULL,
    owner text NOT NULL,
    "position" integer NOT NULL,
    label text NOT NULL,
    label_key character varying(64) NOT NULL,
    description text NOT NULL,
    emoji text NOT NULL
);
ALTER TABLE ONLY public.twintrack_calls ALTER COLUMN id SET DEFAULT nextval('public.twintrack_calls_id_seq'::regclass);
INSERT INTO public.twintrack_agents VALUES ('8c306012-fa6c-4a6d-92c9-56ba46d49388', 'b7579096-7f4c-42ca-808a-40cc0a148e65', 0, 'Guide', 'Sights');
INSERT INTO public.twintrack_agents VALUES ('12cb682b-bd27-4658-abe4-5564fbb77b5a', 'b7579096-7f4c-42ca-808a-40cc0a148e65', 1, 'Clerk', '');
INSERT INTO public.twintrack_alembic_version VALUES ('0001');
INSERT INTO public.twintrack_calls VALUES (1, '2026-12-26 09:47:01.087977', 'title', 'm', 'recovered', NULL, '["assignment", "quotes"]', 1, 11, 7, 47, '<conversation>
user: Lisbon?
</conversation>', 'title=''Lisbon Trip''');
INSERT INTO public.twintrack_calls VALUES (2, '2026-12-26 09:47:01.104691', 'title', 'm', 'fallback', 'empty', '[]', 2, 22, 14, 12, '<conversation>
user: Lisbon?
</conversation>', '');
INSERT INTO public.twintrack_owners VALUES ('default', 'a7f9d069-986c-44ac-9d36-e11d88129a81');
INSERT INTO public.twintrack_owners VALUES ('ann', '6a283063-5019-47d8-8f22-c3d24fe216c3');
INSERT INTO public.twintrack_spaces VALUES ('b7579096-7f4c-42ca-808a-40cc0a148e65', 'default', 1, 'Travel', '0209442e115ad7bc79fd281d91423a86b619e3c711fe574b7cc198d2e3c461c4', 'Trips', '🚋');
INSERT INTO public.twintrack_spaces VALUES ('223d7417-1201-4257-abb9-958afa21c3e2', 'ann', 1, '学习', '2118cbc109880ac8bda93335c53f6e8e1d732152de6aa65c09f3bda104219178', '', '');
SELECT pg_catalog.setval('public.twintrack_calls_id_seq', 2, true);
ALTER TABLE ONLY public.twintrack_agents
    ADD CONSTRAINT twintrack_agents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.twintrack_agents
    ADD CONSTRAINT twintrack_agents_position UNIQUE (space_id, "position");
ALTER TABLE ONLY public.twintrack_alembic_version
    ADD CONSTRAINT twintrack_alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.twintrack_calls
    ADD CONSTRAINT twintrack_calls_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.twintrack_owners
    ADD CONSTRAINT twintrack_owners_pkey PRIMARY KEY (owner);
ALTER TABLE ONLY public.twintrack_spaces
    ADD CONSTRAINT twintrack_spaces_label UNIQUE (owner, label_key);
ALTER TABLE ONLY public.twintrack_spaces
    ADD CONSTRAINT twintrack_spaces_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.twintrack_agents
    ADD CONSTRAINT twintrack_agents_space FOREIGN KEY (space_id) REFERENCES public.twintrack_spaces(id) ON DELETE CASCADE;
