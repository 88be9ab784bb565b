// Flushes its file after every row.
#include <fstream>
#include <vector>

static void save(const std::vector<char> &grades)
{
	std::ofstream file("table.txt");
	for (char grade : grades)
		file << grade << std::endl; // CAUSE
}

int main()
{
	std::vector<char> grades(200000);
	for (size_t i = 0; i < grades.size(); i++)
		grades[i] = static_cast<char>('A' + i % 6);
	save(grades);
}
