# What the simulator's events count: see tests/sim/sim.c.

def hex: explode | reduce .[] as $digit (0; 16 * . + $digit - (if $digit > 57 then 87 else 48 end));

# Of a row of `counts`, after so much work at the default rates.
def truth($microseconds):
  (.event | sub(":[ukDe]+$"; "") | sub("^[a-z_0-9]+/(?<name>.*)/$"; .name)) as $name
  | $microseconds * ({
      "task-clock": 1000, "cycles": 2000, "ref-cycles": 1000, "instructions": 2000,
      "branches": 400, "branch-misses": 20, "slots": 8000,
      "topdown-retiring": 3200, "topdown-bad-spec": 800, "topdown-fe-bound": 1600,
      "topdown-be-bound": 2400, "topdown-heavy-ops": 400
    }[$name] // ($name | ltrimstr("r") | hex));

def count($name): first(.counts[] | select(.event == $name));

# Of a plan: the passes that have this event.
def passes_of($name): [.groups[] | select(any(.events[]; . == $name)) | .pass] | unique;

def near($expected; $share): (. - $expected | fabs) <= $share * $expected;
