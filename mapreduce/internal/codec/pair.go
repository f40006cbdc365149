package codec

// Encoding returns a function that encodes a record and passes it to sink.
// Records of raw bytes, with or without a value, go straight there.
func Encoding[K, V any](sink func(key, value []byte)) func(K, V) {
	if raw, ok := any(sink).(func(K, V)); ok {
		return raw
	}
	keys, values := New[K](), New[V]()
	if bare, ok := any(func(key []byte, _ V) { sink(key, nil) }).(func(K, V)); ok && len(values.fields) == 0 {
		return bare
	}
	return func(key K, value V) { sink(keys.Encode(key), values.Encode(value)) }
}

// Decoding is the reverse of [Encoding].
func Decoding[K, V any](sink func(K, V)) func(key, value []byte) {
	if raw, ok := any(sink).(func(key, value []byte)); ok {
		return raw
	}
	keys, values := New[K](), New[V]()
	if bare, ok := any(sink).(func([]byte, V)); ok && len(values.fields) == 0 {
		var none V
		return func(key, _ []byte) { bare(key, none) }
	}
	return func(key, value []byte) { sink(keys.Decode(key), values.Decode(value)) }
}
