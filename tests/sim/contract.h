/* What the contract needs beside src/host. The simulator and the lab each have their own. */
#pragma once

/* Keeps the calling thread busy. */
void contract_work(unsigned milliseconds);

/* Waits while a child of its own retires 100 million instructions in 100 ms, on our CPU. */
extern char *const contract_command[];

void contract_take_offline(int cpu);
