# Makes, in the current folder, the programs and files that the manual's examples name.
# shellcheck shell=bash disable=SC2154

props=$(dirname "${BASH_SOURCE[0]}")

cc -O1 -g -fno-omit-frame-pointer -DTURNS=60000000 -o program "$props/program.c"
cc -O1 -g -DTURNS=9000000 -o old "$props/program.c"
cc -O1 -g -DTURNS=3000000 -o new "$props/program.c"
aarch64-linux-gnu-gcc -static -O1 -o program-arm64 "$props/program.c"
lab_put program-arm64 /tmp/program
lab 'mkdir /sys/fs/cgroup/system.slice'
for name in app benchmark solver warm-up work; do
	cp new "$name"
done
seq 20000 | tee input input.txt >numbers.txt
cp "$ROOT/examples/count.c" program.c
mkfifo endless
mkdir bin
ln -s "$BUILD"/tests/workloads/{planted,waits,call-shapes} bin
ln -s "$BUILD" build
ln -s "$ROOT/tests" tests

for name in old new; do
	"$BUILD/perftally" record -q -o "$name.data" "./$name"
done
"$BUILD/perftally" profile -q --once -o before -- ./old >/dev/null
"$BUILD/perftally" profile -q --once -o after -- ./new >/dev/null

# Vendors' data in each form, with an event of our own.
mkdir -p src/linux/tools/perf/pmu-events/arch/x86/next src/perfmon/NEXT/events
event='[{"EventName": "OURS", "EventCode": "0x11"}]'
tee extra.json <<<"$event" >src/linux/tools/perf/pmu-events/arch/x86/next/cache.json
printf '%s\n' Family-model,Version,Filename,EventType GenuineIntel-19-7F,v1,next,core \
	>src/linux/tools/perf/pmu-events/arch/x86/mapfile.csv
echo "{\"Header\": {}, \"Events\": $event}" >src/perfmon/NEXT/events/next_core.json
printf '%s\n' Family-model,Version,Filename,EventType \
	GenuineIntel-19-7E,V1,/NEXT/events/next_core.json,core >src/perfmon/mapfile.csv
echo '{"product_configuration": {"product_name": "Ours", "implementer": "0x41", "part_num": "0xfff"},
	"events": {"OURS": {"code": "0x11"}}}' >neoverse-v3.json

# An Ice Lake with what tune changes.
"$BUILD/tests/sim/sim-machine" icelake machine
policy=machine/sys/devices/system/cpu/cpufreq/policy0
mkdir -p machine/run $policy
echo 0 >$policy/affected_cpus
echo 2000000 >$policy/base_frequency
echo 800000 | tee $policy/cpuinfo_min_freq >$policy/scaling_min_freq
echo 3000000 | tee $policy/cpuinfo_max_freq >$policy/scaling_max_freq
