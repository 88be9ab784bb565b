#include "sample/waits/teams.h"

#include <sys/param.h>

/* In nanoseconds. */
enum {
	PAUSE = 1000000,      /* of a parent, after which its next child is of a new batch */
	LEAST_ROUND = 300000, /* of work; less is mostly a thread's start */
};

#define UNEVEN 1.3	/* the most work, against the mean */
#define LOPSIDED 4.0	/* the most, against the mean of the others */
#define EARLIER 0.85	/* the others' time until they are done, against the busiest's */
#define TAKES_PART 0.05 /* a parent's work, against the most */
#define UNBROKEN 0.7	/* of a batch's time: so long is a thread at work that its pool waits for */

/* Children that a thread started together. */
struct batch {
	uint32_t parent;
	VEC(uint32_t) children;
	uint64_t start, end;
	uint64_t parents_end; /* when it waited for them, or started the next */
};

/* What a thread did in a batch's time. */
struct member {
	uint32_t life;
	uint64_t end;
	double work;	 /* on the task */
	double stretch;	 /* by how much waiting for a CPU drew that out */
	double blocked;	 /* asleep, and not at a barrier */
	double for_work; /* the part of that in which it waited for threads, and not for a lock */
	double for_locks;
	double at_barriers; /* asleep or spinning */
	uint32_t owner;	    /* that has most of its work, if any has */
	bool has_task, has_other_task;
};

typedef VEC(struct member) member_vec;

/* A task, over all the batches that ran it. */
struct task {
	const struct meaning *meaning;
	struct team team;
	double others_time, busiests_time; /* until they were done */
	double others_work;		   /* their mean */
	double for_locks;		   /* of all its threads */
	size_t last_batch;		   /* from 1 */
};

struct survey {
	const struct timetable *timetable;
	struct arena arena;
	VEC(struct batch) batches;
	VEC(struct task) tasks;
	struct lookup task_numbers;
	struct lookup owners; /* the functions in which each task's children work */
	member_vec members, sleepers;
};

static void survey_free(struct survey *survey)
{
	lookup_free(&survey->task_numbers);
	lookup_free(&survey->owners);
	arena_free(&survey->arena);
}

/* When @life next waits for its children, or for anything else but a barrier for long. */
static uint64_t next_pause(const struct timetable *timetable, uint32_t life, uint64_t time,
			   uint64_t limit)
{
	for (struct span *wait = timetable_next_wait(timetable, life, time);
	     wait && wait->start < limit; wait = span_after(&timetable->waits, wait)) {
		enum wait_kind kind = meaning_of(timetable, wait)->kind;
		if (!wait->queued && wait->start >= time && kind < WAIT_BARRIER &&
		    (kind >= WAIT_CHILD || span_length(wait) >= PAUSE))
			return wait->start;
	}
	return limit;
}

static bool belongs_to(const struct timetable *timetable, const struct batch *batch,
		       const struct life *child)
{
	uint64_t last = timetable->lives.items[*VEC_LAST(&batch->children)].born;
	if (next_pause(timetable, batch->parent, last, child->born) < child->born)
		return false;
	/* A parent that has the most work itself never has to wait. */
	const struct span *tick = timetable_next_tick(timetable, batch->parent, last),
			  *after = timetable_next_tick(timetable, batch->parent, child->born);
	return batch->end > child->born || !tick || !after ||
	       (double)(after - tick) * (double)span_length(tick) < PAUSE;
}

static struct tally_error *find_batches(struct survey *survey)
{
	const struct timetable *timetable = survey->timetable;
	size_t *latest; /* of each parent, from 1 */
	TRY_ALLOC(ARENA_NEW(&survey->arena, latest, timetable->lives.count + 1));
	for (uint32_t i = 0; i < timetable->lives.count; i++) {
		const struct life *child = &timetable->lives.items[i];
		if (child->parent == NO_INDEX || child->execed)
			continue;
		size_t *number = &latest[child->parent];
		struct batch *batch = *number ? &survey->batches.items[*number - 1] : NULL;
		if (!batch || !belongs_to(timetable, batch, child)) {
			if (batch)
				batch->parents_end = child->born;
			struct batch next = { child->parent, .start = child->born,
					      .parents_end =
						      timetable->lives.items[child->parent].ended };
			TRY_ALLOC(VEC_PUSH(&survey->arena, &survey->batches, next));
			*number = survey->batches.count;
			batch = VEC_LAST(&survey->batches);
		}
		TRY_ALLOC(VEC_PUSH(&survey->arena, &batch->children, i));
		batch->end = MAX(batch->end, child->ended);
	}
	VEC_EACH(batch, &survey->batches)
		batch->parents_end =
			next_pause(timetable, batch->parent, batch->start, batch->parents_end);
	return NULL;
}

/* A parent is in its own first function, so it is known by what it calls, or by the barriers. */
static bool is_work(const struct survey *survey, const struct meaning *task,
		    const struct meaning *meaning, bool is_parent, bool has_barriers)
{
	if (meaning->kind >= WAIT_BARRIER)
		return false;
	if (task->in_region || !is_parent)
		return meaning->task == task->task;
	return has_barriers || lookup_find(&survey->owners, task->task, meaning->owner) != NO_INDEX;
}

static struct member observe(const struct survey *survey, const struct batch *batch,
			     const struct meaning *task, uint32_t index, bool has_barriers)
{
	const struct timetable *timetable = survey->timetable;
	const struct life *life = &timetable->lives.items[index];
	bool is_parent = index == batch->parent;
	struct member member = { index, !is_parent	  ? life->ended
					: task->in_region ? MIN(batch->end, life->ended)
							  : batch->parents_end };
	uint64_t start = MIN(MAX(batch->start, life->born), member.end);
	double ticks = 0, queued = 0, asleep = 0, spinning = 0, lead = 0;
	for (struct span *tick = timetable_next_tick(timetable, index, start);
	     tick && tick->end <= member.end; tick = span_after(&timetable->ticks, tick)) {
		double weight = (double)span_length(tick);
		const struct meaning *meaning = meaning_of(timetable, tick);
		ticks += weight;
		if (is_work(survey, task, meaning, is_parent, has_barriers)) {
			member.work += weight;
			member.owner = lead ? member.owner : meaning->owner;
			lead += member.owner == meaning->owner ? 1 : -1;
		}
		member.has_task |= meaning->task == task->task;
		member.has_other_task |= meaning->task && meaning->task != task->task;
		spinning += meaning->kind == WAIT_BARRIER ? weight : 0;
	}
	for (struct span *wait = timetable_next_wait(timetable, index, start);
	     wait && wait->start < member.end; wait = span_after(&timetable->waits, wait)) {
		const struct meaning *meaning = meaning_of(timetable, wait);
		double length = (double)(MIN(wait->end, member.end) - MAX(wait->start, start));
		member.has_task |= meaning->task == task->task;
		member.has_other_task |= meaning->task && meaning->task != task->task;
		*(wait->queued ? &queued : &asleep) += length;
		if (!wait->queued &&
		    (meaning->kind == WAIT_BARRIER ||
		     (meaning->kind == WAIT_UNKNOWN && (spinning || task->in_region))))
			member.at_barriers += length;
		else if (!wait->queued && meaning->kind >= WAIT_LOCK)
			member.for_locks += length;
		else if (!wait->queued && (wait->waker != NO_INDEX || !meaning->in_users_code ||
					   !wait_is_outside(meaning->kind)))
			member.for_work += length;
	}
	double cpu_time = (double)(member.end - start) - queued - asleep;
	member.blocked = asleep - member.at_barriers;
	member.at_barriers += ticks ? cpu_time * spinning / ticks : 0;
	member.work = ticks ? cpu_time * member.work / ticks : is_parent ? 0 : cpu_time;
	member.stretch = cpu_time > 0 ? 1 + queued / cpu_time : 1;
	return member;
}

static int busiest_first(const void *a, const void *b)
{
	const struct member *x = a, *y = b;
	return ORDER_OF(y->work, x->work) ?: ORDER_OF(x->life, y->life);
}

/* Whether most of @life's samples of @task are from times at which @other worked on that too. */
static bool works_beside(const struct timetable *timetable, const struct meaning *task,
			 uint32_t life, uint32_t other)
{
	ptrdiff_t beside = 0;
	for (struct span *tick = timetable_next_tick(timetable, life, 0); tick;
	     tick = span_after(&timetable->ticks, tick)) {
		if (meaning_of(timetable, tick)->task != task->task)
			continue;
		const struct span *wait = timetable_next_wait(timetable, other, tick->end),
				  *next = timetable_next_tick(timetable, other, tick->end);
		bool is_asleep = wait && wait->start < tick->end && !wait->queued;
		bool has_task = next && (!task->in_goroutine ||
					 meaning_of(timetable, next)->task == task->task);
		beside += !is_asleep && has_task ? 1 : -1;
	}
	return beside > 0;
}

/* One goroutine that moves from thread to thread is no team. */
static void keep_concurrent(struct survey *survey, const struct meaning *task)
{
	member_vec *members = &survey->members;
	size_t kept = 0;
	VEC_EACH(member, members)
		if (!kept ||
		    works_beside(survey->timetable, task, member->life, members->items->life))
			members->items[kept++] = *member;
	members->count = kept;
}

/*
 * A pool's thread sleeps when it is done, as does one at a barrier that is made of a condition
 * variable. It is no idle one if it did the same work as a thread that hardly pauses, beside that.
 */
static struct tally_error *add_sleepers(struct survey *survey, const struct batch *batch,
					const struct meaning *task)
{
	struct member busiest = *survey->members.items;
	if (busiest.work * busiest.stretch < UNBROKEN * (double)(batch->end - batch->start))
		return NULL;
	VEC_EACH(member, &survey->sleepers) {
		if (member->work < LEAST_ROUND || member->owner != busiest.owner ||
		    member->for_work < UNBROKEN * member->blocked ||
		    !works_beside(survey->timetable, task, member->life, busiest.life))
			continue;
		member->at_barriers += member->for_work;
		member->blocked -= member->for_work;
		TRY_ALLOC(VEC_PUSH(&survey->arena, &survey->members, *member));
	}
	VEC_SORT(&survey->members, busiest_first);
	return NULL;
}

/* Leaves them in survey->members, the busiest first. */
static struct tally_error *gather_members(struct survey *survey, const struct batch *batch,
					  const struct meaning *task, bool *has_barriers)
{
	double most = 0;
	survey->members.count = survey->sleepers.count = 0;
	*has_barriers = false;
	VEC_EACH(child, &batch->children) {
		struct member member = observe(survey, batch, task, *child, false);
		bool is_idle = member.blocked > (double)(batch->end - batch->start) / 2;
		if (!(member.has_task || !member.has_other_task ||
		      (task->in_region && member.at_barriers)))
			continue;
		TRY_ALLOC(VEC_PUSH(&survey->arena, is_idle ? &survey->sleepers : &survey->members,
				   member));
		if (is_idle)
			continue;
		most = MAX(most, member.work);
		*has_barriers |= member.at_barriers > 0;
	}
	struct member parent = observe(survey, batch, task, batch->parent, *has_barriers);
	if (task->in_region || parent.work > TAKES_PART * most ||
	    (*has_barriers && parent.at_barriers))
		TRY_ALLOC(VEC_PUSH(&survey->arena, &survey->members, parent));
	VEC_SORT(&survey->members, busiest_first);
	if (survey->members.count)
		TRY(add_sleepers(survey, batch, task));
	if (task->in_goroutine)
		keep_concurrent(survey, task);
	if (survey->members.count < 2 || survey->members.items->work < LEAST_ROUND)
		survey->members.count = 0;
	return NULL;
}

static struct tally_error *add_round(struct survey *survey, const struct batch *batch,
				     struct task *task)
{
	bool has_barriers;
	TRY(gather_members(survey, batch, task->meaning, &has_barriers));
	struct team *team = &task->team;
	double count = (double)survey->members.count;
	VEC_EACH(sleeper, &survey->sleepers)
		task->for_locks += sleeper->for_locks;
	for (size_t rank = 0; rank < survey->members.count; rank++) {
		const struct member *busiest = survey->members.items, *member = &busiest[rank];
		double time = member->work * member->stretch + member->blocked;
		if (rank == team->work.count)
			TRY_ALLOC(VEC_PUSH(&survey->arena, &team->work, 0));
		team->work.items[rank] += member->work;
		team->even += member->work / count;
		team->idle += member->at_barriers +
			      (double)(busiest->end - MIN(member->end, busiest->end));
		task->for_locks += member->for_locks;
		task->busiests_time += rank ? 0 : time;
		task->others_time += rank ? time / (count - 1) : 0;
		task->others_work += rank ? (member->work + member->blocked) / (count - 1) : 0;
	}
	return NULL;
}

/* Notes the tasks that @life works on in @batch, and adds to @numbers those that are new there. */
static struct tally_error *list_tasks(struct survey *survey, const struct batch *batch,
				      uint32_t life, index_vec *numbers)
{
	const struct timetable *timetable = survey->timetable;
	size_t mark = 1 + (size_t)(batch - survey->batches.items);
	bool is_parent = life == batch->parent;
	for (struct span *tick = timetable_next_tick(timetable, life, batch->start);
	     tick && tick->end <= batch->end; tick = span_after(&timetable->ticks, tick)) {
		const struct meaning *meaning = meaning_of(timetable, tick);
		uint32_t number;
		if (!meaning->task || (is_parent && !meaning->in_region))
			continue;
		TRY_ALLOC(lookup_set(&survey->owners, meaning->task, meaning->owner, 0) &&
			  lookup_number(&survey->task_numbers, meaning->task, 0, &number));
		if (number == survey->tasks.count)
			TRY_ALLOC(
				VEC_PUSH(&survey->arena, &survey->tasks, (struct task){ meaning }));
		if (survey->tasks.items[number].last_batch != mark)
			TRY_ALLOC(VEC_PUSH(&survey->arena, numbers, number));
		survey->tasks.items[number].last_batch = mark;
	}
	return NULL;
}

/*
 * Threads that take their work from a queue get unequal shares of it on a busy machine, but are
 * done at the same time. No machine is so unfair as to explain a lopsided share. A lock can be.
 */
static double cost_of(const struct task *task)
{
	double most = task->team.work.count ? task->team.work.items[0] : 0;
	bool wait_for_it = task->others_time < EARLIER * task->busiests_time ||
			   most > LOPSIDED * task->others_work;
	return wait_for_it && task->for_locks < most && most > UNEVEN * task->team.even
		       ? most - task->team.even
		       : 0;
}

static struct tally_error *weigh_busiest(struct survey *survey, const struct batch *batch,
					 const struct meaning *task, uint64_t *weights)
{
	const struct timetable *timetable = survey->timetable;
	bool has_barriers;
	TRY(gather_members(survey, batch, task, &has_barriers));
	if (!survey->members.count)
		return NULL;
	const struct member *busiest = survey->members.items;
	for (struct span *tick = timetable_next_tick(timetable, busiest->life, batch->start);
	     tick && tick->end <= busiest->end; tick = span_after(&timetable->ticks, tick))
		if (is_work(survey, task, meaning_of(timetable, tick),
			    busiest->life == batch->parent, has_barriers))
			weights[tick->bucket] += span_length(tick);
	return NULL;
}

struct tally_error *teams_find_uneven(const struct timetable *timetable, struct arena *arena,
				      uint64_t *weights, struct team *team)
{
	AUTO(survey_free) struct survey survey = { timetable };
	index_vec *tasks; /* of each batch */
	*team = (struct team){ 0 };
	TRY(find_batches(&survey));
	TRY_ALLOC(ARENA_NEW(&survey.arena, tasks, survey.batches.count + 1));
	for (size_t i = 0; i < survey.batches.count; i++) {
		const struct batch *batch = &survey.batches.items[i];
		VEC_EACH(child, &batch->children)
			TRY(list_tasks(&survey, batch, *child, &tasks[i]));
		TRY(list_tasks(&survey, batch, batch->parent, &tasks[i]));
		VEC_EACH(number, &tasks[i])
			TRY(add_round(&survey, batch, &survey.tasks.items[*number]));
	}
	const struct task *worst = NULL;
	VEC_EACH(task, &survey.tasks)
		if (cost_of(task) > (worst ? cost_of(worst) : 0))
			worst = task;
	if (!worst)
		return NULL;
	for (size_t i = 0; i < survey.batches.count; i++)
		if (VEC_HAS(&tasks[i], (size_t)(worst - survey.tasks.items)))
			TRY(weigh_busiest(&survey, &survey.batches.items[i], worst->meaning,
					  weights));
	*team = (struct team){ .even = worst->team.even, .idle = worst->team.idle };
	TRY_ALLOC(VEC_APPEND(arena, &team->work, &worst->team.work));
	return NULL;
}
