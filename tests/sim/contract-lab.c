#include <err.h>
#include <fcntl.h>
#include <stdio.h>

#include "../workloads/workload.h"
#include "contract.h"
#include "host/files.h"
#include "machine/machine.h"

char *const contract_command[] = { "sh", "-c", "spin 50000000; :", NULL };

/* An instruction takes a nanosecond. */
void contract_work(unsigned milliseconds)
{
	spin(milliseconds * UINT64_C(500000));
}

void contract_take_offline(int cpu)
{
	char path[64];
	if (access("/agent", F_OK))
		errx(1, "this is not the lab, so CPU %d stays online", cpu);
	snprintf(path, sizeof(path), CPU_FOLDER "/cpu%d/online", cpu);
	AUTO_CLOSE int fd = host_open(AT_FDCWD, path, O_WRONLY);
	if (fd < 0 || write(fd, "0", 1) != 1)
		err(1, "%s", path);
}
