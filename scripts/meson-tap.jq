# Turns a record of Meson's testlog.json into TAP: a line for each cmocka case, or one for the whole
# program if it has no cases or failed outside them. A failure brings the program's output along.

def lines: (. // "") | split("\n")[] | select(. != "");

.name as $program
| (.result | IN("OK", "SKIP", "EXPECTEDFAIL") | not) as $failed
| [
    .stdout | lines
    | capture("^(?<verdict>(not )?ok) [0-9]+ (- |(?<skip># SKIP ))(?<name>.*)")
    # cmocka 1.1.5 calls a skipped case "not ok".
    | if .skip then "ok - \($program): \(.name) # skip"
      else "\(.verdict) - \($program): \(.name)" end
  ] as $cases
| $cases[],
  if $failed then
    (select($cases | any(startswith("not ok")) | not) | "not ok - \($program): \(.result)"),
    "#   \(.stdout, .stderr | lines | select(startswith("ok ") | not))"
  elif $cases != [] then empty
  elif .result == "SKIP" then "ok - \($program) # skip \([.stdout | lines][-1] // "")"
  else "ok - \($program)" end
