# A candidate prompt for the reference study; paper/plan.md gives the rule that chooses among them.
extends: brief.yml
system_prompt: template.txt
