# A candidate prompt for the reference study; paper/plan.md gives the rule that chooses among them.
extends: template.yml
example: false
