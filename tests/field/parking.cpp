// Bills parking stays; slow because std::lower_bound walks a std::set node by node.
#include <algorithm>
#include <cstdio>
#include <random>
#include <set>
#include <vector>

struct Stay {
	int arrival;
	int minutes;
};

static const int YEAR = 365 * 24 * 60;

static std::set<int> patrol_times(std::mt19937 &random)
{
	std::set<int> times;
	while (times.size() < 1500)
		times.insert(static_cast<int>(random() % YEAR));
	return times;
}

static bool was_inspected(const std::set<int> &patrols, const Stay &stay)
{
	auto next = std::lower_bound(patrols.begin(), patrols.end(), stay.arrival); // CAUSE
	return next != patrols.end() && *next < stay.arrival + stay.minutes;
}

static long fee_in_cents(const Stay &stay)
{
	long cents = 0;
	for (int minute = stay.arrival; minute < stay.arrival + stay.minutes; minute++) {
		int hour = minute / 60 % 24;
		cents += hour >= 8 && hour < 18 ? 4 : 1;
	}
	return cents;
}

int main()
{
	std::mt19937 random(5);
	const std::set<int> patrols = patrol_times(random);
	std::vector<Stay> stays(22000);
	for (Stay &stay : stays) {
		stay.arrival = static_cast<int>(random() % YEAR);
		stay.minutes = 10 + static_cast<int>(random() % 2800);
	}
	long cents = 0, inspected = 0;
	for (const Stay &stay : stays) {
		cents += fee_in_cents(stay);
		inspected += was_inspected(patrols, stay);
	}
	std::printf("%ld cents billed, %ld stays inspected\n", cents, inspected);
	return 0;
}
