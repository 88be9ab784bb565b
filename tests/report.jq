# Words for conditions on a JSON report. Asking for a row that is not there is an error.

def row($event): first((.counts + .times)[] | select(.event == $event)) // error("no \($event)");
def value($event): row($event).value;
def metric($name): first(.metrics[] | select(.name == $name)) // error("no \($name)");
def region($path; $event):
  first(.counts[] | select(.region == $path and .event == $event)) // error("no \($path)");
def events: [.counts[].event];

# A value is there exactly when the status promises one.
def is($status):
  .status == $status
  and (.value | type) ==
      if $status | IN("not-counted", "unsupported", "denied") then "null" else "number" end;
def is($event; $status): row($event) | is($status);
def all_are($status): .counts != [] and all(.counts[]; is($status));

def between($low; $high): type == "number" and . >= $low and . <= $high;
def near($expected; $tolerance): between($expected - $tolerance; $expected + $tolerance);

def says($pattern): any(.notes[]; "\(.text) \(.remedy)" | test($pattern));
def warns($pattern): .notes |= map(select(.level == "warning")) | says($pattern);

# Of bench. Commands are numbered from 0.
def compared($metric):
  first(.comparisons[] | select(.metric == $metric)) // error("no \($metric)");
def measured($metric): first(.metrics[] | select(.name == $metric)) // error("no \($metric)");
def values_of($command; $metric): [.runs[] | select(.command == $command)[$metric]];

# The rows of threads with this name, and the only one of them for an event.
def rows_of($thread): [.counts[] | select(.thread == $thread)];
def of($thread; $event):
  rows_of($thread) | map(select(.event == $event))
  | if length == 1 then .[0] else error("\(length) rows of \($thread)") end;
def exactly($low; $high): is("exact") and (.value | between($low; $high));
