#include "engine/meter.h"

struct tally_error *meter_add(struct meter *meter, struct site site, struct bank_mode mode)
{
	struct station station = { 0 };
	TRY_ALLOC(ARENA_NEW(&meter->arena, station.start, snapshot_size(meter->plan)));
	TRY(bank_open(&station.bank, &meter->arena, meter->plan, site, mode));
	if (VEC_PUSH(&meter->arena, &meter->stations, station))
		return NULL;
	bank_close(&station.bank);
	return error_no_memory();
}

struct tally_error *meter_add_devices(struct meter *meter)
{
	struct cpus wanted = { 0 };
	VEC_EACH(group, &meter->plan->groups)
		if (group->pmu && group->pmu->system_wide)
			CPU_EACH(cpu, &group->pmu->cpus)
				cpus_add(&wanted, cpu);
	CPU_EACH(cpu, &wanted)
		TRY(meter_add(meter, (struct site){ .pid = -1, .cpu = cpu },
			      (struct bank_mode){ .devices_only = true }));
	return NULL;
}

void meter_start(struct meter *meter)
{
	VEC_EACH(station, &meter->stations)
		if (!station->bank.mode.on_exec)
			bank_switch(&station->bank, true);
}

void meter_read(struct meter *meter)
{
	VEC_EACH(station, &meter->stations)
		bank_read(&station->bank);
}

uint64_t meter_account(const struct meter *meter, struct account *accounts)
{
	uint64_t watched = 0;
	VEC_EACH(station, &meter->stations) {
		account_add_bank(accounts, &station->bank, station->start, station->bank.now);
		watched += bank_watched_time(&station->bank, station->start, station->bank.now);
	}
	return watched;
}

void meter_free(struct meter *meter)
{
	VEC_EACH(station, &meter->stations)
		bank_close(&station->bank);
	arena_free(&meter->arena);
	*meter = (struct meter){ 0 };
}
