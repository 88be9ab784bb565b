# A textfile is an array of samples: {metric, value} and the labels. "perftally_" is left off.

def sample: capture("^perftally_(?<metric>\\w+)(\\{(?<labels>.*)\\})? (?<value>\\S+)$") |
	{metric, value: (.value | tonumber)} +
	([.labels // "" | scan("(\\w+)=(\"(?:[^\"\\\\]|\\\\.)*\")") | {(.[0]): (.[1] | fromjson)}] | add);

def series($metric; $labels): map(select(.metric == $metric and . + $labels == .));
def series($metric): series($metric; {});

# The value of the only such series, or null if there is none.
def one($metric; $labels): series($metric; $labels) |
	if length > 1 then error("several series of \($metric)") else .[0].value end;
def one($metric): one($metric; {});

def statuses($of; $labels): series($of + "_status"; $labels) | map(.status) | unique;
def between($low; $high): . != null and . >= $low and . <= $high;
