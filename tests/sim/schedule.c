/* Which groups are on the counters. Nobody gets a counter merely because it has become free. */
#include "kernel.h"

/* In order of priority. */
enum {
	CPU_PINNED = 1 << 0,
	TASK_PINNED = 1 << 1,
	CPU_FLEXIBLE = 1 << 2,
	TASK_FLEXIBLE = 1 << 3,
};

int event_cpu(const struct sim_event *event)
{
	if (event->task)
		return event->task->on_cpu ? event->task->cpu : -1;
	return cpus_has(&sim.online, event->cpu) ? event->cpu : -1;
}

static unsigned class_of(const struct sim_event *event)
{
	if (event->leader->attr.pinned)
		return event->task ? TASK_PINNED : CPU_PINNED;
	return event->task ? TASK_FLEXIBLE : CPU_FLEXIBLE;
}

/* Whether @event leads a group that wants @pmu on @cpu. Another kind of core passes it over. */
static bool is_candidate(const struct sim_event *event, int cpu, const struct sim_pmu *pmu,
			 unsigned classes)
{
	return event->state > STATE_OFF && event->leader == event && event->home == pmu &&
	       class_of(event) & classes && event_cpu(event) == cpu &&
	       (event->cpu < 0 || event->cpu == cpu) &&
	       (pmu->kind != KIND_CORE || cpus_has(&pmu->cpus, cpu));
}

void schedule_stop_group(struct sim_event *leader)
{
	MEMBER_EACH(member, leader)
	if (member->state == STATE_ACTIVE)
		member->state = STATE_WAITING;
}

static bool find_counters(struct sim_event *leader, int cpu)
{
	struct sim_event *events[SIM_SEATS];
	uint64_t seats[SIM_SEATS];
	size_t count = 0;
	VEC_EACH(each, &sim.events) {
		struct sim_event *other = *each;
		if (other->state != STATE_ACTIVE || other->home != leader->home ||
		    event_cpu(other) != cpu)
			continue;
		if (other->attr.exclusive ||
		    (leader->attr.exclusive && class_of(other) == class_of(leader)))
			return false;
		if (other->encoding.counters)
			events[count++] = other;
	}
	size_t seated = count;
	MEMBER_EACH(member, leader)
	{
		if (member->state <= STATE_OFF || !member->encoding.counters)
			continue;
		if (count == SIM_SEATS)
			return false;
		events[count++] = member;
	}
	if (!seating_find(leader->home, events, count, seated, seats))
		return false;
	for (size_t i = 0; i < count; i++)
		events[i]->seat = seats[i];
	return true;
}

/* After one flexible group has failed, those behind it are not even tried. */
static void start_class(int cpu, const struct sim_pmu *pmu, unsigned class)
{
	bool blocked = false;
	VEC_EACH(each, &sim.events) {
		struct sim_event *leader = *each;
		if (leader->state != STATE_WAITING || !is_candidate(leader, cpu, pmu, class))
			continue;
		if (!leader->competes || (!blocked && find_counters(leader, cpu))) {
			MEMBER_EACH(member, leader)
			if (member->state == STATE_WAITING)
				member->state = STATE_ACTIVE;
			continue;
		}
		blocked = true;
		if (leader->attr.pinned)
			leader->state = STATE_ERROR;
	}
}

static void reschedule(int cpu, const struct sim_pmu *pmu, unsigned classes)
{
	VEC_EACH(event, &sim.events)
		if (is_candidate(*event, cpu, pmu, classes))
			schedule_stop_group(*event);
	for (unsigned class = CPU_PINNED; class <= TASK_FLEXIBLE; class <<= 1)
		if (classes & class)
			start_class(cpu, pmu, class);
}

/* A newcomer has its own class, and all below it, seated afresh. */
void schedule_admit(const struct sim_event *event)
{
	int cpu = event_cpu(event);
	if (cpu >= 0 && is_candidate(event->leader, cpu, event->home, ~0U))
		reschedule(cpu, event->home, ~(class_of(event) - 1));
}

void schedule_task_in(const struct task *task)
{
	unsigned classes = 0;
	VEC_EACH(event, &sim.events)
		if ((*event)->task == task)
			classes |= ~(class_of(*event) - 1);
	VEC_EACH(pmu, &sim.pmus)
		if (classes)
			reschedule(task->cpu, *pmu, classes);
}

void schedule_task_out(const struct task *task)
{
	VEC_EACH(event, &sim.events)
		if ((*event)->task == task && (*event)->state == STATE_ACTIVE)
			(*event)->state = STATE_WAITING;
}

/* If a group is waiting, the first that runs goes to the back; if none runs, the first of all. */
static bool rotate_class(int cpu, const struct sim_pmu *pmu, unsigned class)
{
	struct sim_event **waiting = NULL, **running = NULL;
	VEC_EACH(event, &sim.events) {
		if (!is_candidate(*event, cpu, pmu, class))
			continue;
		if ((*event)->state == STATE_ACTIVE)
			running = running ?: event;
		else
			waiting = waiting ?: event;
	}
	if (!waiting)
		return false;
	struct sim_event **place = running ?: waiting, *moved = *place;
	memmove(place, place + 1, (size_t)(VEC_LAST(&sim.events) - place) * sizeof(*place));
	*VEC_LAST(&sim.events) = moved;
	return true;
}

void schedule_rotate(void)
{
	CPU_EACH(cpu, &sim.online) {
		VEC_EACH(pmu, &sim.pmus) {
			unsigned classes = 0;
			if (rotate_class(cpu, *pmu, CPU_FLEXIBLE))
				classes = CPU_FLEXIBLE | TASK_FLEXIBLE;
			if (rotate_class(cpu, *pmu, TASK_FLEXIBLE))
				classes |= TASK_FLEXIBLE;
			if (classes)
				reschedule(cpu, *pmu, classes);
		}
	}
}
