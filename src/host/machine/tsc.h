/* The time-stamp counter of x86. */
#pragma once

/* In hertz, from the crystal's rate; or measured, in a guest that is not told that. NaN on Arm. */
double host_tsc_frequency(void);
