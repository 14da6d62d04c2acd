-- Fails, with RE2's own reason, if $pattern is no regex.
SELECT regexp_full_match('', $pattern::VARCHAR) AS matches_nothing;
