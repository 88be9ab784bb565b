// Walks a linked list by index.
import java.util.LinkedList;
import java.util.List;

public class Ranks {
    static int above(List<Integer> scores, int limit) {
        int count = 0;
        for (int i = 0; i < scores.size(); i++) {
            count += scores.get(i) > limit ? 1 : 0; // CAUSE
        }
        return count;
    }

    public static void main(String[] arguments) {
        List<Integer> scores = new LinkedList<>();
        for (int i = 0; i < 3000; i++) {
            scores.add(i * 7919 % 1000);
        }
        long total = 0;
        for (int limit = 0; limit < 200; limit++) {
            total += above(scores, limit);
        }
        System.out.println(total);
    }
}
