#include "host/layout.h"

#include <sys/personality.h>

static unsigned long persona(void)
{
	int flags = personality(0xffffffff);
	return flags < 0 ? 0 : (unsigned long)flags;
}

bool host_layout_is_fixed(void)
{
	return persona() & ADDR_NO_RANDOMIZE;
}

bool host_fix_layout(bool fixed)
{
	return fixed == host_layout_is_fixed() || personality(persona() ^ ADDR_NO_RANDOMIZE) >= 0;
}
