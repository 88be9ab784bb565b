// Runs three shop tills; slow because the card terminal is called while the stock lock is held.
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

public class Checkout {
    private final int[] sold = new int[500];

    static int authorize(int cents) throws InterruptedException {
        Thread.sleep(6 + cents % 3); // CAUSE
        return cents;
    }

    static int bestOffer(Random random) {
        int[] offers = new int[2000];
        for (int i = 0; i < offers.length; i++) {
            offers[i] = 200 + random.nextInt(90000);
        }
        Arrays.sort(offers);
        return offers[0];
    }

    int sell(int article, int cents) throws InterruptedException {
        synchronized (sold) { // CAUSE
            sold[article]++;
            return authorize(cents); // CAUSE
        }
    }

    long runTill(int till) throws InterruptedException {
        Random random = new Random(till);
        long takings = 0;
        for (int customer = 0; customer < 30; customer++) {
            takings += sell(random.nextInt(sold.length), bestOffer(random));
        }
        return takings;
    }

    public static void main(String[] args) throws InterruptedException, ExecutionException {
        Checkout shop = new Checkout();
        List<Callable<Long>> tills = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            int till = i;
            tills.add(() -> shop.runTill(till));
        }
        ExecutorService pool = Executors.newFixedThreadPool(tills.size());
        long takings = 0;
        try {
            for (Future<Long> result : pool.invokeAll(tills)) {
                takings += result.get();
            }
        } finally {
            pool.shutdown();
        }
        System.out.printf("%d sales, %d cents%n", Arrays.stream(shop.sold).sum(), takings);
    }
}
