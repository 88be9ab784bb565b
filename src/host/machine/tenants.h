/* Parts of the kernel that take counters, as its settings show them to any user. */
#pragma once

#include "host/files.h"

#define DEVFREQ_FOLDER "/sys/class/devfreq"
#define WATCHDOG_REMEDY "sudo sysctl kernel.nmi_watchdog=0"

/* The function by which a kernel shows that its watchdog is the kind without counters. */
#define BUDDY_WATCHDOG_SYMBOL "watchdog_buddy_check_hardlockup"

enum watchdog {
	WATCHDOG_OFF,
	WATCHDOG_BUDDY,	 /* CPUs watch each other */
	WATCHDOG_COUNTS, /* it pins a cycles event on each CPU */
};

/* Takes some milliseconds if the watchdog is on. */
enum watchdog tenants_watchdog(struct misread *misread);

/* Adds the devfreq devices under Qualcomm's mem_latency governor. False without memory. */
bool tenants_latency_devices(struct misread *misread, struct arena *arena, string_vec *devices);
