-- What the person told an agent never to ask again in a project, as rules in that agent's words.
CREATE TABLE approvals (
    project_key TEXT NOT NULL,
    harness_kind TEXT NOT NULL,
    rule TEXT NOT NULL,
    PRIMARY KEY (project_key, harness_kind, rule) ON CONFLICT IGNORE
);
