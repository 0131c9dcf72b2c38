//! Where a good and a bad waveform part.
