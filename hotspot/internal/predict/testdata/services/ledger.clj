;; A ledger in persistent maps: 40,000 accounts, each with its last five entries. Fixed work.
(let [r (java.util.Random. 1)]
  (println (count (reduce (fn [m i] (update m (.nextInt r 40000) (fn [a] {:sum (+ (:sum a 0) i) :last (vec (take-last 5 (conj (:last a []) (str "entry " i))))})))
                          {} (range 300000)))))
