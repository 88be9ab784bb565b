// Counters and regions with C++ scopes.
#include <iostream>
#include <numeric>
#include <vector>

#include <perftally.hpp>

int main()
try {
	TALLY_REGION("main");
	tally::Counters counters("page-faults,instructions", TALLY_STOPPED);
	std::vector<long> numbers;
	{
		const tally::Counting counting(counters);
		numbers.resize(1000000);
		{
			const tally::Paused paused(counters);
			std::cout << "this line is not counted\n";
		}
		TALLY_REGION("fill");
		std::iota(numbers.begin(), numbers.end(), 0);
	}
	for (const tally::Value &value : counters.values()) {
		std::cout << value.event << ": " << tally_status_name(value.status);
		if (value.value != TALLY_NO_VALUE)
			std::cout << ", " << value.value;
		std::cout << '\n';
	}
} catch (const std::exception &error) {
	std::cerr << error.what() << '\n';
	return 1;
}
